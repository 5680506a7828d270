/* The current comm, coll, past and msg records of a job, with ranks that are alike as one class. */
#ifndef DEADLOCK_MPI_STATE_H
#define DEADLOCK_MPI_STATE_H

#include <rankpipe/reader.h>

#include "job/rank_status.h"

enum { RP_ANY = -1 };

/* Ranks that something names: a peer, or a communicator's members. Each class is all in or all out.
 */
struct rp_peer_set {
	struct rp_rankset ranks;
	RP_ARRAY(uint32_t) classes;
	RP_ARRAY(const struct rp_mpi_op *) named_in; /* the messages that have it as their peer */
};

/* Its key is its key in the table of communicators. */
struct rp_comm {
	struct rp_str name;
	struct rp_peer_set *members; /* NULL if no record says */
	RP_ARRAY(const struct rp_mpi_op *) colls, pasts;
};

enum rp_mpi_op_kind {
	RP_IS_MEMBER,
	RP_HAS_CALLED,
	RP_DID_CALL,
	RP_SENDING,
	RP_RECEIVING,
	RP_HOLDING,
	RP_JOINING,
	RP_HAS_SENT,
	RP_CONDITION
};

/* What one group of records says of its ranks. Text is escaped. */
struct rp_mpi_op {
	enum rp_mpi_op_kind kind;
	struct rp_rankset ranks;
	struct rp_comm *comm;
	struct rp_str call, site, op;
	int64_t number;            /* a coll's count, or a collective's place on its communicator */
	int64_t peer, tag, root;   /* or RP_ANY */
	struct rp_peer_set *peers; /* who can complete a message */
	int32_t thread;
	enum { RP_NOT_WAITED, RP_FOR_ALL, RP_FOR_ANY } wait;
};

/* What a rank can do, besides what it waits for. */
enum rp_liveness { RP_LIVE, RP_MOVING, RP_HALTED, RP_DONE, RP_NO_DATA };

struct rp_rank_class {
	struct rp_rankset ranks;
	enum rp_liveness liveness;
	bool has_free_thread; /* that could still call MPI */
	bool waits;           /* for some operation */
	RP_ARRAY(const struct rp_mpi_op *) facts;
	RP_ARRAY(const struct rp_mpi_op *) messages; /* those of the facts, by peer */
};

struct rp_mpi_op_list {
	const struct rp_mpi_op *const *v;
	size_t n;
};

struct rp_mpi_state {
	struct rp_merged_records *groups;
	struct rp_rank_status census;
	struct rp_table *comms, *parties;
	RP_ARRAY(struct rp_mpi_op) facts;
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

/* Adds the communicator's name, or else its key, for people to read. */
void rp_show_comm(struct rp_buf *out, const struct rp_comm *comm);

#endif
