/*
 * Where each thread was at a fixed number of instants, and the single spans that such a picture
 * could miss. Its size does not depend on the number of records. See trace-plot(1).
 */
#ifndef PLOT_TIMELINE_DATA_H
#define PLOT_TIMELINE_DATA_H

#include "plot/timeline_rows.h"
#include "plot/timeline_spans.h"

enum { RP_MOST_LINES = 1024, RP_MOST_TIMELINE_PATHS = 2000, RP_REGION_COLOURS = 8 };

/* With margins, one in so many columns goes to the time before the busy part, and as many after. */
enum { RP_STRAY_RATIO = 16 };

/* The first two paths: no region, and the outermost frames for which there was no room. */
enum { RP_IDLE_PATH, RP_OTHER_PATH, RP_FIRST_PATH };

struct rp_timeline_path {
	uint32_t node, depth;
	uint32_t parent;      /* its index, or RP_IDLE_PATH */
	uint64_t cells, peak; /* its own: on all lines, and on the line that has most */
	bool has_spans;       /* or else it is known from samples */
};

/* A span that is far longer than its path's others, or a short one that only one thread has. */
struct rp_outlier {
	const struct rp_thread *thread;
	uint32_t line, node, path;
	int64_t time, length;
	double usual; /* the mean length of the others, if it stands out for its length; else -1 */
	bool is_costly; /* it made the run longer, and gets a number */
};

struct rp_timeline {
	const struct rp_tree *tree;
	struct rp_lines lines;
	int64_t start;
	uint64_t length;             /* at least 1 */
	uint64_t busy_from, busy_to; /* after the start: the time of all records but the strays */
	uint64_t strays;
	bool has_margins; /* so the busy time is not all of it */
	size_t columns;
	uint32_t *cells; /* for each line and column, the index of a path */

	RP_ARRAY(struct rp_timeline_path) paths; /* each after its parent */
	size_t folded_paths;                     /* for which their callers stand */
	uint32_t depth;                          /* of the deepest */
	RP_ARRAY(struct rp_outlier) outliers;    /* the costly ones first */
	struct rp_longest_spans longest;
};

/* Chooses the lines. PROFILE, of the metric time, must outlive the timeline. */
void rp_timeline_start(struct rp_timeline *timeline, const struct rp_profile *profile,
                       const struct rp_extent *extent, bool with_idle);

struct rp_timeline_options {
	enum rp_places places; /* with which the profile was read */
	size_t columns;
	bool is_zoomable; /* keep the longest spans, and give most columns to the busy time */
};

/* Fills in the cells. Rewinds IN, from which the profile was read. */
bool rp_timeline_read(struct rp_timeline *timeline, const struct rp_profile *profile,
                      struct rp_reader *in, const struct rp_timeline_options *options);
void rp_timeline_free(struct rp_timeline *timeline);

/* Beside the colours of regions, from 0: that of all other regions, and none. */
enum { RP_OTHER_COLOUR = RP_REGION_COLOURS, RP_NO_COLOUR };

/* As a depth: the last frame that is not in a system library. */
enum { RP_INNERMOST };

/* A path's region is its frame at some depth, or its last. Regions of one name are one. */
struct rp_colouring {
	uint8_t *of_path;
	struct rp_frame regions[RP_REGION_COLOURS]; /* the largest first */
	size_t count, others;
	double largest_share;
};

/* Colours go to the regions that take most of any one line. The caller frees of_path. */
struct rp_colouring rp_timeline_colour(const struct rp_timeline *timeline, uint32_t depth);

/* The least depth at which no region takes two thirds of the picture, or else the deepest that
 * comes closest to that. */
uint32_t rp_timeline_telling_depth(const struct rp_timeline *timeline);

/* Depths beyond this are only used when asked for. */
enum { RP_USUAL_DEPTHS = 48 };

/* For rp_timeline_read: turns cells from indices into WALK, and spans' nodes, into paths. */
void rp_timeline_name_paths(struct rp_timeline *timeline, const struct rp_step *walk);

#endif
