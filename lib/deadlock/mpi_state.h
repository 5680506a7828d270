/* The current comm, coll, past and msg records of a job, with ranks that are alike as one class. */
#ifndef DEADLOCK_MPI_STATE_H
#define DEADLOCK_MPI_STATE_H

#include <rankpipe/reader.h>

#include "job/rank_status.h"

enum { RP_ANY = -1 };

/* A message's possible peers, or a communicator's members. It consists of whole classes. */
struct rp_peer_set {
	struct rp_rankset ranks;
	RP_ARRAY(uint32_t) classes;
	RP_ARRAY(const struct rp_mpi_op *) named_in; /* the messages that have it as their peer */
};

/* Its key in the table is the comm attr. */
struct rp_comm {
	struct rp_str name;
	struct rp_buf label;         /* its name or key, safe for a terminal */
	struct rp_peer_set *members; /* NULL if no record says */
	RP_ARRAY(const struct rp_mpi_op *) colls, pasts;
};

enum rp_mpi_op_kind {
	RP_SEND_OP, /* this and the next four come from msg records */
	RP_RECEIVE_OP,
	RP_UNEXPECTED_OP, /* a message that arrived before its receive */
	RP_NONBLOCKING_COLL_OP,
	RP_SENT_OP,      /* the last send that completed */
	RP_MEMBER_OP,    /* from a comm record */
	RP_COLL_OP,      /* the calls so far to one collective */
	RP_PAST_OP,      /* one recent collective */
	RP_UNFOLLOWED_OP /* a call whose waiting the probe does not follow */
};

/* An MPI operation, or other state, that some ranks have in common. Text is escaped. */
struct rp_mpi_op {
	enum rp_mpi_op_kind kind;
	struct rp_rankset ranks;
	struct rp_comm *comm;
	struct rp_str call, site, reduction;
	int64_t number;            /* a coll's count, or a collective's place on its communicator */
	int64_t peer, tag, root;   /* or RP_ANY */
	struct rp_peer_set *peers; /* who can complete a message */
	int32_t thread;
	bool is_message; /* it comes from a msg record */
	enum { RP_NOT_WAITED, RP_FOR_ALL, RP_FOR_ANY } wait;
};

/* What a rank can do, besides what it waits for. */
enum rp_liveness { RP_LIVE, RP_MOVING, RP_HALTED, RP_DONE, RP_NO_DATA };

/* Ranks that are in the same state. */
struct rp_rank_class {
	struct rp_rankset ranks;
	enum rp_liveness liveness;
	bool has_free_thread; /* that could still call MPI */
	bool waits;           /* for some operation */
	RP_ARRAY(const struct rp_mpi_op *) ops;
	RP_ARRAY(const struct rp_mpi_op *) messages; /* those from msg records, by peer */
};

struct rp_mpi_op_list {
	const struct rp_mpi_op *const *v;
	size_t n;
};

struct rp_mpi_state {
	struct rp_merged_records *records;
	struct rp_rank_status status;
	struct rp_table *comms, *peer_sets;
	RP_ARRAY(struct rp_mpi_op) ops;
	RP_ARRAY(struct rp_rank_class) classes;
};

/* Reads IN. Fails if there is no state to judge. Free the state either way. */
bool rp_mpi_state_read(struct rp_mpi_state *state, struct rp_reader *in, struct rp_intake *intake);
void rp_mpi_state_free(struct rp_mpi_state *state);

/*
 * Reading in steps, for a caller with a pass of its own. Adding ignores other kinds and gives false
 * for a bad line. Finishing tells whether there is state to judge.
 */
void rp_mpi_state_start(struct rp_mpi_state *state);
bool rp_mpi_state_add(struct rp_mpi_state *state, int worker, const struct rp_record *rec);
bool rp_mpi_state_finish(struct rp_mpi_state *state);

/* The class's messages whose peer is PEER, which may be RP_ANY. A master may have a million. */
struct rp_mpi_op_list rp_class_messages(const struct rp_rank_class *class, int64_t peer);

/* How many collectives of any kind the class has entered on COMM. */
int64_t rp_class_collectives(const struct rp_rank_class *class, const struct rp_comm *comm);

#endif
