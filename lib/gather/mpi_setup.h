/* Starting and ending MPI, and the exchanges that come before the tree. All waits sleep. */
#ifndef GATHER_MPI_SETUP_H
#define GATHER_MPI_SETUP_H

#include <stdint.h>

#include <rankpipe/buf.h>

struct rp_world {
	int rank, size;
	int64_t timeout; /* how long a rank may be silent */
};

/* Ends the program with a message unless rp_world_barrier is reached in ten times TIMEOUT. */
struct rp_world rp_world_init(int64_t timeout);

/* Returns once all ranks have called it. */
void rp_world_barrier(struct rp_world world);

/* Exits with STATUS. If BROKEN, as when some rank no longer answers, it ends the others too. */
_Noreturn void rp_world_exit(struct rp_world world, bool broken, int status);

/* Every rank gives bytes of one length. Rank 0 gets them all, to be freed; the others NULL. */
void *rp_world_gather(struct rp_world world, struct rp_str own);

/* Copies the COUNT numbers of rank 0 to all. */
void rp_world_broadcast(struct rp_world world, int *numbers, int count);

/* Between two ranks. Receiving replaces the contents of BYTES. */
void rp_world_send(int to, struct rp_str bytes);
void rp_world_receive(int from, struct rp_buf *bytes);

/* How long to sleep before asking MPI again, when nothing has happened for IDLE nanoseconds. */
int64_t rp_world_poll_interval(int64_t idle);

#endif
