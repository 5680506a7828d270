/* The request of a collective cannot be freed, so those that nobody waits for are kept and tested.
 */
#include <stdlib.h>

#include "wrappers/barriers.h"

struct barrier {
	uint64_t request;
	struct barrier *next;
};

static struct barrier *put_off;

RP_RARE void
rp_barrier_wait(uint64_t request)
{
	rp_mpi.Wait(&request, rp_mpi.abi.status_ignore);
}

static void
keep(struct barrier *barrier)
{
	rp_mpi_lock();
	barrier->next = put_off;
	put_off = barrier;
	rp_mpi_unlock();
}

RP_RARE void
rp_barrier_put_off(uint64_t request)
{
	struct barrier *barrier = malloc(sizeof(*barrier));

	if (barrier) {
		barrier->request = request;
		keep(barrier);
	}
}

static void
complete_put_off(bool wait)
{
	struct barrier *barrier, *next;

	rp_mpi_lock();
	next = put_off;
	put_off = NULL;
	rp_mpi_unlock();
	while ((barrier = next)) {
		int done = wait;

		next = barrier->next;
		if (wait)
			rp_barrier_wait(barrier->request);
		else
			rp_mpi.Test(&barrier->request, &done, rp_mpi.abi.status_ignore);
		if (done)
			free(barrier);
		else
			keep(barrier);
	}
}

RP_RARE uint64_t
rp_barrier_start(rp_word comm)
{
	uint64_t request = 0;

	complete_put_off(false);
	return rp_mpi.Ibarrier(comm, &request) ? 0 : request;
}

void
rp_barriers_finish(void)
{
	complete_put_off(true);
}
