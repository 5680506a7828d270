/* Everything that pictures of a run are drawn from, read in one pass, and more for a timeline and
 * waits. */
#ifndef PLOT_DATA_H
#define PLOT_DATA_H

#include "deadlock/verdict.h"
#include "plot/flame_data.h"
#include "plot/heatmap_data.h"
#include "plot/matrix_data.h"
#include "plot/timeline_data.h"
#include "stacks/stack_tree.h"

/* In the order of RP_PICTURE_CHOICES. A page is all that the records support. */
enum rp_picture { RP_FLAME, RP_TIMELINE, RP_HEATMAP, RP_MATRIX, RP_PAGE };

#define RP_PICTURE_CHOICES "flame|timeline|heatmap|matrix|page"

enum { RP_MOST_DRAWN_MESSAGES = 50000 };

struct rp_plot_data_options {
	int picture; /* enum rp_picture */
	int places;  /* enum rp_places */
	const char *metric, *title;
	const char *input; /* its name, if it is one file or directory */
	struct rp_breakdown_options rule;
	bool with_idle;

	size_t heatmap_columns;
	int64_t matrix_bins;
	size_t (*timeline_columns)(size_t lines);
};

struct rp_plot_data {
	const struct rp_plot_data_options *options;
	struct rp_intake *intake;
	struct rp_buf program; /* escaped; of several, the first in byte order */

	struct rp_profile *profile;
	bool has_cost, has_changes, has_timeline, has_heatmap, has_verdict, has_stacks;
	struct rp_breakdown breakdown; /* has_cost */
	struct rp_flame flame;         /* has_cost */
	struct rp_changes changes;
	struct rp_flame change_flame;
	struct rp_timeline timeline;
	uint32_t timeline_depth;
	struct rp_heatmap heatmap;

	struct rp_waits *waits; /* or NULL */
	bool has_efficiency, has_causes, has_critical_path, has_matrix;
	struct rp_matrix matrix;

	struct rp_mpi_state state;
	struct rp_verdict verdict;
	struct rp_forest forest;
	struct rp_stack_options stack_options;
};

/* Fails, saying why, if the records do not support the picture. Free the data either way. */
bool rp_plot_data_read(struct rp_plot_data *data, struct rp_reader *in, struct rp_intake *intake,
                       const struct rp_plot_data_options *options);
void rp_plot_data_free(struct rp_plot_data *data);

#endif
