/* What is found out about a job that hung or died, as data. sentences.c puts it into words. */
#ifndef DEADLOCK_FINDINGS_H
#define DEADLOCK_FINDINGS_H

#include "deadlock/mpi_state.h"

enum rp_verdict_kind {
	RP_NO_FINDING,
	RP_STALLED,
	RP_DEADLOCK,
	RP_MISMATCH,
	RP_CRASH,
	RP_MISUSE,
	RP_UNKNOWN_CAUSE
};

/* Why there is a verdict but no culprit. */
enum rp_doubt {
	RP_NO_DOUBT,
	RP_DOUBT_BLOCKED,   /* ranks are blocked, and the records do not show by whom */
	RP_DOUBT_TIMED_OUT, /* trace-run ended the job, though no rank is seen to wait */
	RP_DOUBT_ENDED,     /* the job was ended from outside, or did not finish MPI */
	RP_DOUBT_CUT_SHORT, /* it was ended from outside while it still communicated */
	RP_DOUBT_UNSEEN,    /* the probe did not see what some ranks do */
	RP_DOUBT_MISSING,   /* some ranks gave no data */
	RP_DOUBT_ONLY_STACKS
};

enum rp_finding_kind {
	RP_WAITS_IN_OP,
	RP_IN_UNFOLLOWED_CALL,
	RP_WAITS_FOR_FREED_REQUEST,
	RP_HOLDS_LOCK,
	RP_TAGS_DIFFER, /* `op` would match `other`, but for this */
	RP_COMMS_DIFFER,

	/* `op` is what these ranks called as collective `number`. */
	RP_MISMATCH_SIDE,
	RP_SIZE_SIDE,
	RP_TYPE_SIDE,
	RP_EXTRA_COLLECTIVE,
	RP_SURPLUS_COLLECTIVE, /* it, or one before it, is extra */
	RP_OUT_OF_STEP,        /* since before the history begins */
	RP_SKIPPED_COLLECTIVE, /* `other` is what they skipped */

	/* `op` names the communicator, on which these ranks have made `number` collectives. */
	RP_FINALIZED_AFTER,
	RP_OLDER_DIFFERENCE,

	/* What a rank does outside MPI. If its stack is known, that is `op`. */
	RP_COMPUTES,
	RP_COMPUTES_IN_THREAD,
	RP_COMPUTED_UNTIL_KILLED,
	RP_WAS_STOPPED,
	RP_GAVE_NO_DATA,
	RP_ENTERED_FINALIZE,
	RP_HAS_EXITED,
	RP_EXITED_BEFORE_INIT,
	RP_IS_AT,    /* `op` is a stack or the current call */
	RP_DIED,     /* `op` has the cause */
	RP_NOT_SEEN, /* `op` has the attr unseen or dropped */

	/* Misuse. */
	RP_MISUSED, /* `op` says how */
	RP_NEVER_COMPLETED,
	RP_NEVER_RECEIVED, /* `number` messages to the awaited ranks; `op` may be the last */
	RP_TYPES_DIFFER,   /* `op` is a send and `other` its receive */
	RP_TYPE_ORDER_DIFFERS,
	RP_COLLECTIVE_TYPE
};

/* Ranks that do the same thing. The operations are those of the first that were added. */
struct rp_finding {
	enum rp_finding_kind kind;
	bool is_culprit;
	bool ignores_peer; /* messages that differ only in their peer are one finding */
	bool peers_differ, calls_differ; /* among the operations that `op` stands for */
	const struct rp_mpi_op *op, *other;
	const struct rp_location *where;    /* or NULL */
	const struct rp_location *compared; /* the call path of the other side, or NULL */
	int64_t number;
	struct rp_rankset ranks, awaited; /* who, and whom they wait for */
};

struct rp_verdict {
	const struct rp_mpi_state *state;
	enum rp_verdict_kind kind;
	enum rp_doubt doubt;
	struct rp_rankset culprits, without_data;
	bool has_cycle;
	bool is_stuck;        /* it is proven that some ranks wait for ever */
	bool is_starting;     /* some ranks are in MPI_Init, and none is past it */
	bool rests_on_stacks; /* there was no MPI state */
	bool ranks_move;      /* some entered or left an MPI call between those stacks */
	size_t snapshots;     /* how many there were then */

	struct rp_str signal; /* by which the job was ended from outside; escaped */
	int64_t quiet_for;    /* since its last send or collective began then, or -1 */
	const struct rp_finding *odd_place; /* where stacks show the fewest ranks, or NULL */

	/* The death that caused a crash, the stack of the thread that died or NULL, and its rank.
	 */
	const struct rp_mpi_op *first_death, *fault;
	int32_t first_dead;

	/* Tables of findings, in no order. */
	struct rp_table *deaths;
	struct rp_table *mismatches; /* the sides of each disagreement */
	struct rp_table *waits;      /* the ranks that wait, and those that keep them waiting */
	struct rp_table *near_misses;
	struct rp_table *misuse;
	struct rp_table *unseen; /* what the probe could not record */
	struct rp_table *places; /* where each rank is */
	struct rp_buf key;       /* scratch space */
};

/* Adds RANKS to the finding in TABLE that equals WHAT, which has no ranks. Returns that finding. */
struct rp_finding *rp_add_finding(struct rp_verdict *verdict, struct rp_table *table,
                                  struct rp_finding what, const struct rp_rankset *ranks);

/*
 * Adds to TABLE what a class does that waits for no operation: a finding for each of its threads
 * that is not idle.
 */
void rp_add_activity(struct rp_verdict *verdict, struct rp_table *table,
                     const struct rp_rank_class *class, bool is_culprit);

/* Where the class's thread is that makes the MPI call of OP, or NULL. */
const struct rp_location *rp_class_location(const struct rp_rank_class *class,
                                            const struct rp_mpi_op *op);

/* Whether STACK is that of a helper thread which runs none of the user's code. */
static inline bool
rp_is_library_thread(const struct rp_mpi_op *stack)
{
	return stack->thread > 0 && !stack->where->user.name.n && !stack->where->call.n;
}

/* The misuse, if the class is inside a call that was given a freed request; else NULL. */
const struct rp_mpi_op *rp_class_freed_request(const struct rp_rank_class *class);

/* Whether the class is inside an MPI call of which the probe cannot see whom it waits for. */
static inline bool
rp_class_is_in_unfollowed_call(const struct rp_rank_class *class)
{
	return class->liveness == RP_LIVE && !class->waits && class->current_call;
}

#endif
