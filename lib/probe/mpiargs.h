/* What an MPI call moved, read from its arguments. Only local calls of MPI are made. */
#ifndef PROBE_MPIARGS_H
#define PROBE_MPIARGS_H

#include "probe/probe.h"

/* MPI's arguments are all integers and pointers, so any call can be passed on as machine words. */
typedef intptr_t rp_word;

enum rp_role { RP_MOVES, RP_STARTS_MPI, RP_ENDS_MPI, RP_STARTS_ONE, RP_STARTS_ALL };

/* How a count relates to the ranks of the communicator. */
enum rp_spread { RP_ONCE, RP_TO_EACH, RP_BY_ARRAY, RP_BY_ARRAY_OF_TYPES, RP_OWN_ENTRY };

/* Which argument is what, counting from 1; 0 is none. A count's datatype follows it. */
struct rp_shape {
	uint8_t role, spread;
	uint8_t count,
	    type_gap;   /* with an array of counts, how many arguments come before the type */
	uint8_t single; /* the type of a call that moves one element */
	uint8_t buffer, in_place; /* the count that holds instead if that buffer is MPI_IN_PLACE */
	uint8_t peer, tag, root, comm, window;
	uint8_t status;  /* tells what was received */
	uint8_t request; /* is persistent: the message moves when it is started */
	bool local;      /* the spread is over the caller's own group of an intercommunicator */
};

/* Room for a status, for callers that ignore theirs. */
struct rp_status_room {
	_Alignas(8) char bytes[64];
};

/* The next definition of NAME after the probe's, wherever its library was loaded; or NULL. */
void *rp_next_symbol(const char *name);

/* Call after MPI has started. With another MPI than the probe was built for, calls are only timed.
 */
void rp_mpi_learn(struct rp_map *map);

/* Before a call: may point its status to ROOM. */
void rp_mpi_prepare(const struct rp_shape *shape, rp_word *args, struct rp_status_room *room);

/* After a call that succeeded. Peers are worked out only for a trace. */
struct rp_map_message rp_mpi_message(const struct rp_shape *shape, const rp_word *args);

#endif
