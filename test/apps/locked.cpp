/* Rank 2 waits for an OpenMP worker that is blocked on a mutex, and the rest wait for rank 2. */
#include <mpi.h>
#include <mutex>
#include <omp.h>

namespace app
{
std::mutex held;

template <class T> struct Grid {
	void
	operator()(bool block)
	{
#pragma omp parallel num_threads(3)
		if (block && omp_get_thread_num() == 1)
			held.lock();
	}
};
} // namespace app

int
main(int argc, char **argv)
{
	int rank, provided;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	app::held.lock();
	app::Grid<double>()(rank == 2);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
