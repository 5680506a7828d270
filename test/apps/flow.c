/*
 * flow [hang|crash]: the program of the demo and the README. It knows nothing of rankpipe.
 * Rank 2 has more chemistry to do than the others; an argument adds a bug to that rank.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { CELLS = 200000, STEPS = 40, BAD_STEP = 3 };

static double cells[CELLS + 2];
static int rank, size;

static void
exchange(int tag)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size;

	MPI_Send(&cells[CELLS], 1, MPI_DOUBLE, next, 1, MPI_COMM_WORLD);
	MPI_Recv(cells, 1, MPI_DOUBLE, previous, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void
diffuse(void)
{
	for (int i = 1; i <= CELLS; i++)
		cells[i] = (cells[i - 1] + 2 * cells[i] + cells[i + 1]) / 4;
}

static void
chemistry(const double *rate, int rounds)
{
	for (int i = 0; i < rounds * CELLS; i++)
		cells[1 + i % CELLS] += *rate; /* NOLINT(clang-analyzer-core.NullDereference) */
}

int
main(int argc, char **argv)
{
	const char *bug = argc > 1 ? argv[1] : "";
	double rate = 0.001, total = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int step = 0; step < STEPS; step++) {
		const char *now = rank == 2 && step == BAD_STEP ? bug : "";

		exchange(strcmp(now, "hang") == 0 ? 2 : 1);
		diffuse();
		chemistry(strcmp(now, "crash") == 0 ? NULL : &rate, rank == 2 ? 40 : 2);
		MPI_Allreduce(&cells[1], &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("total %.3f\n", total);
	return MPI_Finalize();
}
