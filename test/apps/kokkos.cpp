/* kokkos MODE: programs for the probe's Kokkos side. */
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <mpi.h>
#include <string>
#include <unistd.h>
#include <vector>

using Kokkos::Profiling::popRegion;
using Kokkos::Profiling::pushRegion;

static void
nap(const char *region, int microseconds)
{
	pushRegion(region);
	usleep(microseconds);
	popRegion();
}

static void
work(int rank)
{
	const int n = 1024 * (rank + 1);
	double sum = 0;

	pushRegion("f");
	Kokkos::View<double *> x("x", n);
	{
		Kokkos::View<double *> y("y", 3 * n);
	}
	Kokkos::View<double *> z("z", n);
	Kokkos::parallel_for(n, [=](int i) { x(i) = i; });
	Kokkos::deep_copy(z, x);
	Kokkos::parallel_scan("prefix", n, [=](int i, double &s, bool) { s += z(i); });
	popRegion();
	pushRegion("norm");
	Kokkos::parallel_reduce(
	    "dot", n, [=](int i, double &s) { s += x(i); }, sum);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	popRegion();
}

/* The section outlasts the region in which it starts, and ends inside another. */
static void
overlap()
{
	Kokkos::Profiling::ProfilingSection section("section");

	pushRegion("a");
	section.start();
	popRegion();
	pushRegion("b");
	section.stop();
	Kokkos::parallel_for("kernel", 1, [](int) {});
	popRegion();
}

/* Prints the nanoseconds that each of TIMES steps takes. */
template <class Step>
static void
measure(int times, Step step)
{
	double start = MPI_Wtime();

	for (int i = 0; i < times; i++)
		step();
	printf("%.2f\n", (MPI_Wtime() - start) / times * 1e9);
}

int
main(int argc, char **argv)
{
	const std::string mode = argv[1], name = "region";
	std::vector<Kokkos::View<char *>> views;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	Kokkos::initialize(argc, argv);
	if (mode == "one" || mode == "both") {
		nap("all_ranks_region", 1000000);
		if (rank == 1 || mode == "both")
			nap("rank_1_region", rank == 1 ? 1500 : 0);
	} else if (mode == "push") {
		measure(10000000, [&] { pushRegion(name), popRegion(); });
	} else if (mode == "allocate") {
		measure(std::stoi(argv[2]), [&] { views.emplace_back("view", 8); });
	} else if (mode == "sections") {
		overlap();
	} else if (mode == "sloppy") {
		popRegion();
		pushRegion("forgotten");
	} else {
		work(rank);
	}
	views.clear();
	MPI_Finalize();
	Kokkos::finalize();
}
