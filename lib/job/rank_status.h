/* What the proc records say of a job's ranks. Only each rank's highest snapshot counts. */
#ifndef JOB_RANK_STATUS_H
#define JOB_RANK_STATUS_H

#include "base/alloc.h"
#include "job/merged_records.h"

enum rp_state {
	RP_RUNNING,
	RP_STOPPED,
	RP_FINALIZED,
	RP_EXITED,
	RP_KILLED,
	RP_UNREADABLE,
	RP_STATES
};

extern const char *const rp_state_names[RP_STATES];

struct rp_rank_status {
	bool has_procs;
	int64_t size;                          /* of the job, or 0 */
	struct rp_rankset ranks;               /* those with a proc record */
	struct rp_rankset in_state[RP_STATES]; /* a rank may be in none */
	struct rp_merged_record_list procs;
};

/* Fills STATUS from finished RECORDS, which must outlive it. */
void rp_rank_status_take(struct rp_rank_status *status, const struct rp_merged_records *records);
void rp_rank_status_free(struct rp_rank_status *status);

/* Fills MISSING with the ranks of the job that have no proc record and are not among SEEN. */
void rp_rank_status_missing(const struct rp_rank_status *status, const struct rp_rankset *seen,
                            struct rp_rankset *missing);

/* Adds "rank [5] on nid001", with as many hosts as are known and fit a line. */
void rp_rank_status_phrase(struct rp_buf *out, const struct rp_rank_status *status,
                           const struct rp_rankset *ranks, int ranges);

/*
 * For each record of LIST, fills the matching element of CURRENT with the ranks that have no later
 * snapshot in LIST or in ALSO. The caller frees the sets.
 */
void rp_current_ranks(struct rp_rankset *current, struct rp_merged_record_list list,
                      struct rp_merged_record_list also);

#endif
