/* The current state of a job: the operations, stacks and deaths of its ranks. */
#ifndef DEADLOCK_MPI_STATE_H
#define DEADLOCK_MPI_STATE_H

#include <rankpipe/reader.h>

#include "deadlock/state_records.h"
#include "deadlock/user_code.h"
#include "job/rank_status.h"

enum { RP_ANY = -1 };

typedef RP_ARRAY(const struct rp_mpi_op *) rp_mpi_ops;

/* A message's possible peers, or a communicator's members. It consists of whole classes. */
struct rp_peer_set {
	struct rp_rankset ranks;
	RP_ARRAY(uint32_t) classes;
	rp_mpi_ops named_in; /* the messages that have it as their peer, sorted */
};

/* A communicator, window or file. Its key in the table is the comm attr. */
struct rp_comm {
	struct rp_str name;
	struct rp_buf label;            /* its name or key, safe for a terminal */
	uint64_t number;                /* its key as the counts of messages take it */
	struct rp_peer_set *members;    /* NULL if no record says */
	const struct rp_mpi_op *origin; /* tells where it was made; NULL if it has a name */
	rp_mpi_ops memberships, colls, pasts, locks, exclusive_locks;
};

enum rp_mpi_op_kind {
	RP_SEND_OP, /* from here on, they come from msg records */
	RP_RECEIVE_OP,
	RP_UNEXPECTED_OP, /* a message that arrived before its receive */
	RP_NONBLOCKING_COLL_OP,
	RP_SENT_OP, /* the last send that completed */
	RP_HELD_LOCK_OP,
	RP_LOCK_OP,
	RP_MISUSE_OP,
	RP_TYPED_SEND_OP, /* this and the next two count the calls with one datatype */
	RP_TYPED_RECEIVE_OP,
	RP_TYPED_COLL_OP,
	RP_MEMBER_OP,       /* from a comm record */
	RP_COLL_OP,         /* the calls so far to one collective */
	RP_PAST_OP,         /* one recent collective */
	RP_UNSEEN_OP,       /* what a proc record says that the probe missed */
	RP_CURRENT_CALL_OP, /* the MPI call that a proc record names */
	RP_DEATH_OP,        /* the cause that a proc record names */
	RP_STACK_OP         /* a thread that is not idle */
};

/* An MPI operation, or other state, that some ranks have in common. Text is escaped. */
struct rp_mpi_op {
	enum rp_mpi_op_kind kind;
	struct rp_rankset ranks;
	struct rp_comm *comm;
	struct rp_str call, site, attrs;
	const struct rp_location *where; /* or NULL */
	int64_t number;                  /* a count, or a collective's place on its communicator */
	int64_t peer, tag, root;         /* or RP_ANY */
	struct rp_peer_set *peers;       /* who can complete a message */
	int32_t thread;
	bool is_repeated; /* a rank may have several such */
	enum { RP_NOT_WAITED, RP_FOR_ALL, RP_FOR_ANY } wait;
};

/* What a rank can do, besides what it waits for. */
enum rp_liveness { RP_LIVE, RP_MOVING, RP_HALTED, RP_DONE, RP_DEAD, RP_NO_DATA };

/* Ranks that are in the same state. */
struct rp_rank_class {
	struct rp_rankset ranks;
	enum rp_liveness liveness;
	bool is_in_job;       /* and not only the peer that a wrong argument names */
	bool has_data;        /* on MPI's state */
	bool has_gaps;        /* the probe may have missed some of its operations */
	bool was_killed;      /* while it ran */
	bool has_free_thread; /* that could still call MPI */
	bool waits;           /* for some operation */
	const struct rp_mpi_op *current_call, *death; /* or NULL */
	rp_mpi_ops ops, stacks;
	rp_mpi_ops messages; /* sorted */
	RP_ARRAY(struct rp_collective_count {
		const struct rp_comm *comm;
		int64_t count;
	})
	collectives;
};

struct rp_mpi_op_list {
	const struct rp_mpi_op *const *v;
	size_t n;
};

struct rp_mpi_state {
	struct rp_state_records input;
	struct rp_merged_records *records; /* those of the input */
	struct rp_merged_records *new_stacks;
	struct rp_rank_status status;
	struct rp_message_balance balance;
	struct rp_table *comms, *peer_sets, *locations;
	RP_ARRAY(struct rp_mpi_op) ops;
	RP_ARRAY(struct rp_rank_class) classes;
	bool has_mpi_state, has_stacks, has_deaths, has_unseen, has_unexpected, is_strict;
};

/* Reads IN, and returns false on failure. Free the state either way. */
bool rp_mpi_state_read(struct rp_mpi_state *state, struct rp_reader *in);
void rp_mpi_state_free(struct rp_mpi_state *state);

/*
 * Reading in steps, for a caller with a pass of its own. Adding ignores other kinds and gives false
 * for a bad line. Finishing tells whether there is more to judge than stacks.
 */
void rp_mpi_state_start(struct rp_mpi_state *state);
bool rp_mpi_state_add(struct rp_mpi_state *state, int worker, const struct rp_record *rec);
bool rp_mpi_state_finish(struct rp_mpi_state *state);

/* Adds a stack that was taken after the other records. It replaces its rank's stacks among them. */
bool rp_mpi_state_add_new_stack(struct rp_mpi_state *state, int worker,
                                const struct rp_record *rec);

/*
 * The part of the sorted MESSAGES that agrees with WANTED in the first FIELDS of these: peer, kind,
 * communicator, tag.
 */
struct rp_mpi_op_list rp_messages_like(const rp_mpi_ops *messages, struct rp_mpi_op wanted,
                                       int fields);

/* How many collectives of any kind the class has entered on COMM. */
int64_t rp_class_collectives(const struct rp_rank_class *class, const struct rp_comm *comm);

/* The stack of the class's THREAD, or NULL. */
const struct rp_mpi_op *rp_class_stack(const struct rp_rank_class *class, int32_t thread);

static inline bool
rp_op_has_flag(const struct rp_mpi_op *op, const char *key)
{
	return rp_str_is(rp_attr(op->attrs, key), "1");
}

static inline bool
rp_op_is_point_to_point(const struct rp_mpi_op *op)
{
	return op->kind == RP_SEND_OP || op->kind == RP_RECEIVE_OP || op->kind == RP_SENT_OP ||
	       op->kind == RP_UNEXPECTED_OP || op->kind == RP_TYPED_SEND_OP ||
	       op->kind == RP_TYPED_RECEIVE_OP;
}

/* Whether the class is in an MPI call that waits, and has not been seen to move. */
static inline bool
rp_class_waits(const struct rp_rank_class *class)
{
	return class->waits && class->liveness == RP_LIVE;
}

/* Whether trace-run ended it for making no progress. */
static inline bool
rp_class_timed_out(const struct rp_rank_class *class)
{
	return class->death && rp_str_is(rp_attr(class->death->attrs, "cause"), "hang");
}

/* Whether it can do nothing until one of those waits ends. */
static inline bool
rp_class_is_blocked(const struct rp_rank_class *class)
{
	return rp_class_waits(class) && !class->has_free_thread && !class->has_gaps;
}

#endif
