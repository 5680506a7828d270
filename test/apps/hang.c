/* Ranks 0 and 1 wait for each other's message, and the rest for them. With an argument, 0 computes.
 */
#include <mpi.h>
#include <stdio.h>

static volatile double sink;

static void
compute(void)
{
	for (;;) {
		sink = sink * 0.5 + 1;
		sink = sink / 3 - 2;
		sink = sink / 7 + 4;
	}
}

static inline __attribute__((always_inline)) void
exchange(int rank)
{
	int word;

	MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void
sync_all(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

int
main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	fputs("ready\n", stdout); /* in one write, even unbuffered */
	fflush(stdout);
	if (rank == 0 && argc > 1)
		compute();
	if (rank < 2)
		exchange(rank);
	sync_all();
	return MPI_Finalize();
}
