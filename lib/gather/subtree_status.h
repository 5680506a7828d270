/*
 * The status of a subtree. It lists what arrived rather than what was lost, so that the root
 * notices any missing input, even if its failure was never reported.
 */
#ifndef GATHER_SUBTREE_STATUS_H
#define GATHER_SUBTREE_STATUS_H

#include <rankpipe/reader.h>

#include "gather/merged_diagnostics.h"

enum rp_subtree_status_set {
	RP_BEGUN,     /* inputs */
	RP_ARRIVED,   /* those of them that are whole */
	RP_DESCRIBED, /* the job's ranks that have a proc record */
	RP_SILENT,    /* gather ranks that stopped answering */
	RP_SUBTREE_STATUS_SETS
};

/* Zeroed, it is empty. */
struct rp_subtree_status {
	struct rp_subtree_status_counts {
		int64_t job_size; /* as proc records in a run's files give it */
		uint64_t skipped;
		char first_skipped[sizeof((struct rp_intake){0}.first_skipped)];
		bool refused; /* there was an error that --partial does not accept */
	} counts;
	struct rp_rankset sets[RP_SUBTREE_STATUS_SETS];
	struct rp_notes notes;
};

void rp_subtree_status_free(struct rp_subtree_status *subtree);

/* Adds the lines that INTAKE has skipped. */
void rp_subtree_status_add_skipped(struct rp_subtree_status *subtree,
                                   const struct rp_intake *intake);

/* Adds MORE and frees it. */
void rp_subtree_status_take(struct rp_subtree_status *subtree, struct rp_subtree_status *more);

/* To and from bytes for another rank. Both add to their first argument. */
void rp_subtree_status_pack(struct rp_buf *out, struct rp_subtree_status *subtree);
void rp_subtree_status_unpack(struct rp_subtree_status *subtree, struct rp_str packed);

#endif
