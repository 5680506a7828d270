/* Enters a region or an MPI call a million times a second. */
#include <mpi.h>
#include <stddef.h>

#include <rankpipe/region.h>

static volatile double sum;

static __attribute__((noinline)) void
inside(void)
{
	for (int i = 0; i < 200; i++)
		sum += i;
}

int
main(void)
{
	MPI_Init(NULL, NULL);
	for (int i = 0; i < 1200000; i++) {
		rp_region_begin("brief");
		inside();
		rp_region_end();
		MPI_Barrier(MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
