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

struct rp_census {
	bool has_procs;
	int64_t size;                          /* of the job, or 0 */
	struct rp_rankset ranks;               /* those with a proc record */
	struct rp_rankset in_state[RP_STATES]; /* a rank may be in none */
	struct rp_group_list procs;
};

/* Takes the census of finished GROUPS, which must outlive it. */
void rp_census_take(struct rp_census *census, const struct rp_groups *groups);
void rp_census_free(struct rp_census *census);

/* Fills MISSING with the ranks of the job that have no proc record and are not among SEEN. */
void rp_census_missing(const struct rp_census *census, const struct rp_rankset *seen,
                       struct rp_rankset *missing);

/* Adds "rank [5] on nid001", with as many hosts as are known and fit a line. */
void rp_census_phrase(struct rp_buf *out, const struct rp_census *census,
                      const struct rp_rankset *ranks, int ranges);

/*
 * Fills CURRENT, which has room for each group of LIST, with the ranks for which that group is not
 * superseded by a higher snapshot in LIST or in ALSO. The caller frees the sets.
 */
void rp_current_ranks(struct rp_rankset *current, struct rp_group_list list,
                      struct rp_group_list also);

#endif
