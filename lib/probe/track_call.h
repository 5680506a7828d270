/* Keeping, around each MPI call, what the rank has under way and what the thread waits for. */
#ifndef PROBE_TRACK_CALL_H
#define PROBE_TRACK_CALL_H

#include "probe/mpiargs.h"

enum { RP_FEW_REQUESTS = 16 };

/* One call, from before it until after. */
struct rp_tracked_call {
	const struct rp_mpi_call *shape;
	rp_word *args;
	struct rp_map_thread *thread; /* NULL if nothing is kept */
	struct rp_map_comm *comm;
	struct rp_map_op op;
	struct rp_map_mark mark; /* in a trace */

	/* For a caller that ignores its statuses. */
	struct rp_status_room few_statuses[RP_FEW_REQUESTS], *many_statuses;

	/* The operations of the requests that it was given; NULL where there is none. */
	struct rp_map_op **ops, *few[RP_FEW_REQUESTS];
	int count;
};

/* Call once MPI has started. With another MPI than the probe was built for, nothing is kept. */
void rp_pending_start(struct rp_map *map);

/* Both inside the call's span. The second returns what the call moved. */
void rp_pending_before(struct rp_tracked_call *call, const struct rp_mpi_call *shape, rp_word *args,
                       bool synchronous);
struct rp_map_message rp_pending_after(struct rp_tracked_call *call, bool succeeded);

/* Notes that the thread has got somewhere. */
void rp_pending_progress(void);

void rp_pending_name(rp_word comm, const char *name);

#endif
