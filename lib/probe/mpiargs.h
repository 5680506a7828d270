/* What an MPI call moved, read from its arguments. Only local calls of MPI are made. */
#ifndef PROBE_MPIARGS_H
#define PROBE_MPIARGS_H

#include "probe/probe.h"

/* MPI's arguments are all integers and pointers, so any call can be passed on as machine words. */
typedef intptr_t rp_word;

enum rp_role { RP_MOVES, RP_STARTS_MPI, RP_ENDS_MPI, RP_NAMES };

/* What a call does to the operations that a rank has under way. */
enum rp_mpi_effect {
	RP_ACTS_UNSEEN,
	RP_SENDS,
	RP_BUFFERS,
	RP_RECEIVES,
	RP_EXCHANGES,
	RP_JOINS,
	RP_STARTS,
	RP_WAITS,
	RP_PEEKS,
	RP_FREES
};

/* How a count relates to the ranks of the communicator. */
enum rp_count_rule { RP_ONCE, RP_TO_EACH, RP_BY_ARRAY, RP_BY_ARRAY_OF_TYPES, RP_OWN_ENTRY };

/* Which argument is what, counting from 1; 0 is none. A count's datatype follows it. */
struct rp_mpi_signature {
	uint8_t role, act, spread;
	uint8_t count,
	    type_gap;   /* with an array of counts, how many arguments come before the type */
	uint8_t single; /* the type of a call that moves one element */
	uint8_t buffer, in_place; /* the count that holds instead if that buffer is MPI_IN_PLACE */
	uint8_t peer, tag, root, comm, window;
	uint8_t status;   /* tells what was received */
	uint8_t statuses; /* the same for requests, or for a call whose own bytes are others */
	uint8_t request;  /* if it is the second, the first says how many there are */
	uint8_t source;   /* of an exchange; its tag follows */
	uint8_t op, made;
	uint8_t flag; /* of a poll: not 0 if it found something */
	uint8_t
	    index; /* of the request that was done; if it is the fourth, the third says how many */
	bool synchronous, persistent;
	bool local; /* the spread is over the caller's own group of an intercommunicator */
};

/* Room for an MPI_Status. The wrappers cannot see mpi.h, which declares their names otherwise. */
struct rp_status_room {
	_Alignas(8) char bytes[32];
};

/* What the arguments say that the call moves, on the communicator COMM, which may be NULL. */
struct rp_map_message rp_mpi_message(const struct rp_mpi_signature *shape, const rp_word *args,
                                     const struct rp_map_comm *comm);

/* What a receive that has succeeded got. */
struct rp_map_message rp_mpi_received(const void *mpi_status, const struct rp_map_comm *comm);

#endif
