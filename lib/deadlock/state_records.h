/* Collects the records that a verdict needs, without what only tells one rank from the next. */
#ifndef DEADLOCK_STATE_RECORDS_H
#define DEADLOCK_STATE_RECORDS_H

#include "base/workers.h"
#include "deadlock/message_balance.h"
#include "job/merged_records.h"

/* The earliest of some deaths. */
struct rp_first_death {
	bool is_known;
	int32_t rank;
	int64_t time;
};

struct rp_state_worker {
	struct rp_buf attrs;
	rp_count_words counts;
	struct rp_first_death first_own, first_from_outside;
	int64_t last_active;
};

struct rp_state_records {
	struct rp_merged_records *merged;
	RP_WORKERS(struct rp_state_worker) workers;

	/* Once finished: */
	rp_count_words counts; /* of all snapshots */
	struct rp_first_death first_own, first_from_outside;
	int64_t last_active; /* when any rank last began a send or a collective, or 0 */
};

/* Ignores other kinds, and returns false for a bad line. Different WORKERs may call it at once. */
bool rp_state_records_add(struct rp_state_records *records, int worker,
                          const struct rp_record *rec);
void rp_state_records_finish(struct rp_state_records *records);
void rp_state_records_free(struct rp_state_records *records);

/* Whether the times show that a rank died of its own accord before any was ended from outside. */
bool rp_began_with_crash(const struct rp_state_records *records);

/* Whether the attr `cause` of a proc record means that the rank was ended from outside. */
static inline bool
rp_cause_is_outside(struct rp_str cause)
{
	return rp_str_among(cause, "terminated hang");
}

#endif
