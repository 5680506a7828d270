/* Ranks 0 and 1 wait for each other with different tags; the others wait in a barrier. */
#include <mpi.h>
#include <stdio.h>

static void
exchange(MPI_Comm comm, int peer, int tag)
{
	int count = 1, word = 0;

	MPI_Recv(&word, count, MPI_INT, peer, tag, comm, MPI_STATUS_IGNORE);
}

int
main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	puts("ready");
	fflush(stdout);
	if (rank < 2)
		exchange(MPI_COMM_WORLD, 1 - rank, 7 + rank);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
