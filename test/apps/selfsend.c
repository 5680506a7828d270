/* Prints the nanoseconds that an MPI call takes which has next to nothing to do. */
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 500000 };

int
main(int argc, char **argv)
{
	int word = 0;
	double start;

	MPI_Init(&argc, &argv);
	start = MPI_Wtime();
	for (int i = 0; i < ROUNDS; i++) {
		MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
		MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	printf("%.2f\n", (MPI_Wtime() - start) / ROUNDS / 2 * 1e9);
	return MPI_Finalize();
}
