/* What is found out about a stuck job, as data. sentences.c puts it into words. */
#ifndef DEADLOCK_FINDINGS_H
#define DEADLOCK_FINDINGS_H

#include "deadlock/mpi_state.h"

/* From the least to the most severe. */
enum rp_verdict_kind { RP_NO_FINDING, RP_STALLED, RP_DEADLOCK, RP_MISMATCH };

enum rp_finding_kind {
	RP_WAITS_IN_OP,
	RP_IN_UNFOLLOWED_CALL,
	RP_MISMATCH_SIDE, /* `op` is what these ranks called as collective `number` */
	RP_TAGS_DIFFER,   /* `op` would match `other`, but for this */
	RP_COMMS_DIFFER,
	RP_COMPUTES, /* from here on there is no `op` */
	RP_COMPUTES_IN_THREAD,
	RP_COMPUTED_UNTIL_KILLED,
	RP_WAS_STOPPED,
	RP_GAVE_NO_DATA,
	RP_ENTERED_FINALIZE,
	RP_HAS_EXITED
};

/* Ranks that do the same thing. The operations are those of the first that were added. */
struct rp_finding {
	enum rp_finding_kind kind;
	bool is_culprit;
	bool ignores_peer; /* messages that differ only in their peer are one finding */
	bool peers_differ, calls_differ; /* among the operations that `op` stands for */
	const struct rp_mpi_op *op, *other;
	int64_t number;                   /* of a collective */
	struct rp_rankset ranks, awaited; /* who, and whom they wait for */
};

struct rp_verdict {
	const struct rp_mpi_state *state;
	enum rp_verdict_kind kind;
	struct rp_rankset culprits, without_data;
	bool has_cycle;

	/* Tables of findings, in no order. */
	struct rp_table *mismatches; /* the sides of each disagreement */
	struct rp_table *waits;      /* the ranks that wait, and those that keep them waiting */
	struct rp_table *near_misses;
	struct rp_buf key; /* scratch space */
};

/* Adds RANKS to the finding in TABLE that equals WHAT, which has no ranks. Returns that finding. */
struct rp_finding *rp_add_finding(struct rp_verdict *verdict, struct rp_table *table,
                                  struct rp_finding what, const struct rp_rankset *ranks);

static inline bool
rp_op_is_point_to_point(const struct rp_mpi_op *op)
{
	return op->is_message && op->kind != RP_NONBLOCKING_COLL_OP;
}

#endif
