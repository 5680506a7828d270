/* What an HPCToolkit database's meta.db says: contexts as call paths, metrics, kinds of ids. */
#ifndef IMPORT_HPCTOOLKIT_META_H
#define IMPORT_HPCTOOLKIT_META_H

#include <rankpipe/id.h>
#include <rankpipe/tree.h>

#include "base/alloc.h"
#include "import/hpctoolkit_dbfile.h"

/* The outermost frame of a failed unwind. It marks the path as partial. */
#define RP_HPC_UNKNOWN_ENTRY "<unknown entry>"

struct rp_hpc_context {
	uint32_t node; /* its call path */
	struct rp_hpc_context *parent;
	bool is_nested; /* in its parent's function, rather than called by it */
};

/* The scopes in which a metric's values are stored. */
enum rp_hpc_scope { RP_HPC_POINT, RP_HPC_EXECUTION, RP_HPC_FUNCTION, RP_HPC_SCOPES };

struct rp_hpc_metric {
	struct rp_buf attrs; /* metric, unit and event, as records have them */
	double scale;
	int32_t ids[RP_HPC_SCOPES]; /* or -1 */
};

struct rp_hpc_meta {
	struct rp_hpcdb db;
	struct rp_tree *paths;
	struct rp_table *contexts; /* by their 32-bit id */
	RP_ARRAY(struct rp_hpc_metric) metrics;
	struct rp_hpcdb_array kinds;
};

/* With LOOPS, loops are frames. Close it even after failure. */
bool rp_hpc_meta_open(struct rp_hpc_meta *meta, const char *directory, bool loops);
void rp_hpc_meta_close(struct rp_hpc_meta *meta);

/* The part of an id that a tuple's KIND stands for, or RP_PARTS. */
enum rp_part rp_hpc_part(struct rp_hpc_meta *meta, uint64_t kind);

/* Scores the metric of this name as the main clock: higher is better, and 0 is unusable. */
int rp_hpc_clock_score(struct rp_str name);

/* Sets the attrs and the scale. */
void rp_hpc_name_metric(struct rp_hpc_metric *metric, struct rp_str name, bool is_main_clock);

#endif
