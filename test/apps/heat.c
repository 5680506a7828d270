/* Heat flows along a rod that is cut among the ranks. Rank 0 alone writes checkpoints. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include <rankpipe/region.h>

enum { CELLS = 100000, STEPS = 200 };

static double rod[2][CELLS + 2];

static void
exchange(double *cells, int rank, int size)
{
	int left = rank > 0 ? rank - 1 : MPI_PROC_NULL,
	    right = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;

	rp_region_begin("halo");
	MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 0, &cells[CELLS + 1], 1, MPI_DOUBLE, right, 0,
	             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Sendrecv(&cells[CELLS], 1, MPI_DOUBLE, right, 0, &cells[0], 1, MPI_DOUBLE, left, 0,
	             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	rp_region_end();
}

static double
relax(const double *old, double *next)
{
	double heat = 0;

	rp_region_begin("relax");
	for (int i = 1; i <= CELLS; i++)
		heat += next[i] = (old[i - 1] + 2 * old[i] + old[i + 1]) / 4;
	rp_region_end();
	return heat;
}

int
main(int argc, char **argv)
{
	double heat = 0;
	int rank, size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	rod[0][CELLS / 2] = 100;
	for (int step = 0; step < STEPS; step++) {
		rp_region_begin("step");
		exchange(rod[step % 2], rank, size);
		heat = relax(rod[step % 2], rod[1 - step % 2]);
		if (rank == 0 && step % 50 == 0) {
			rp_region_begin("checkpoint");
			usleep(20000);
			rp_region_end();
		}
		MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		rp_region_end();
	}
	if (rank == 0)
		printf("heat %.1f\n", heat);
	return MPI_Finalize();
}
