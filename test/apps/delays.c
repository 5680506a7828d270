/*
 * delays MS STEPS WAY...: in each step, rank 2 spends MS milliseconds more in chemistry() than the
 * others, who then wait for it in the given WAY. With several ways, each is a region of its name.
 * Work is sleep, so that the result does not depend on the number of cores.
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rankpipe/region.h>

#define WORLD MPI_COMM_WORLD

enum { SLOW = 2, LARGE = 1 << 17 };

static int rank, size, data[LARGE], other[2];

static void
relax(void)
{
	usleep(10000);
}

static void
chemistry(int ms)
{
	usleep(1000 + (useconds_t)ms * 1000);
}

static void
halo(void)
{
	int up = (rank + 1) % size, down = (rank + size - 1) % size;
	MPI_Request requests[4];

	MPI_Irecv(&other[0], 1, MPI_INT, up, 0, WORLD, &requests[0]);
	MPI_Irecv(&other[1], 1, MPI_INT, down, 1, WORLD, &requests[1]);
	MPI_Isend(data, 1, MPI_INT, down, 0, WORLD, &requests[2]);
	MPI_Isend(data, 1, MPI_INT, up, 1, WORLD, &requests[3]);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_MAX, WORLD);
}

static void
receive_from_slow(const char *way)
{
	MPI_Request request;
	int done = 0;

	if (!strcmp(way, "probe"))
		MPI_Probe(SLOW, 0, WORLD, MPI_STATUS_IGNORE);
	if (!strcmp(way, "test")) {
		MPI_Irecv(data, 1, MPI_INT, SLOW, 0, WORLD, &request);
		while (!done)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else if (!strcmp(way, "persistent")) {
		MPI_Recv_init(data, 1, MPI_INT, SLOW, 0, WORLD, &request);
		MPI_Start(&request);
		MPI_Waitany(1, &request, &done, MPI_STATUS_IGNORE);
		MPI_Request_free(&request);
	} else {
		MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
	}
}

static void
late_sender(const char *way)
{
	if (rank != SLOW)
		receive_from_slow(way);
	for (int peer = 0; peer < size && rank == SLOW; peer++)
		if (peer != SLOW)
			MPI_Send(data, 1, MPI_INT, peer, 0, WORLD);
}

static void
late_receiver(const char *way)
{
	MPI_Request request;

	for (int i = 1; i < size && rank == SLOW; i++)
		MPI_Recv(data, LARGE, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
	if (rank != SLOW && !strcmp(way, "ssend")) {
		MPI_Ssend(data, 1, MPI_INT, SLOW, 0, WORLD);
	} else if (rank != SLOW) {
		MPI_Isend(data, LARGE, MPI_INT, SLOW, 0, WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
}

static void
meet(const char *way)
{
	MPI_Request request;
	MPI_Comm half;

	if (!strcmp(way, "halo")) {
		halo();
	} else if (!strcmp(way, "bcast")) {
		MPI_Bcast(data, 1, MPI_INT, SLOW, WORLD);
	} else if (!strcmp(way, "reduce")) {
		MPI_Reduce(data, other, 1, MPI_INT, MPI_MAX, 0, WORLD);
	} else if (!strcmp(way, "iallreduce")) {
		MPI_Iallreduce(data, other, 1, MPI_INT, MPI_MAX, WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else if (!strcmp(way, "split")) {
		MPI_Comm_split(WORLD, rank % 2, 0, &half);
		MPI_Barrier(half);
		MPI_Comm_free(&half);
	} else if (!strcmp(way, "ssend") || !strcmp(way, "isend")) {
		late_receiver(way);
	} else if (strcmp(way, "finalize") != 0) {
		late_sender(way);
	}
}

int
main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	for (int i = 3; i < argc; i++) {
		if (argc > 4)
			rp_region_begin(argv[i]);
		for (long step = strtol(argv[2], NULL, 10); step > 0; step--) {
			relax();
			chemistry(rank == SLOW ? (int)strtol(argv[1], NULL, 10) : 0);
			meet(argv[i]);
		}
		if (argc > 4)
			rp_region_end();
		if (i + 1 < argc)
			MPI_Barrier(WORLD);
	}
	return MPI_Finalize();
}
