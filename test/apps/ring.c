/*
 * ring WAY...: a deadlock in which each rank waits for the next, rank N in the Nth way. Without
 * arguments it lists the ways that this MPI has. MPI_Init is not called if all are "session".
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4
#elif defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

enum { UNSENT_TAG = 99 };

static MPI_Comm everyone, pair; /* the second has this rank and the next */
static MPI_Request request;
static int rank, size, next, word, other;

static void
wait_for_request(void)
{
	MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static void *
wait_for_both(void *requests)
{
	MPI_Status statuses[2];

	MPI_Waitall(2, requests, statuses);
	return NULL;
}

/* Two threads hold what may be one handle, since both small sends are complete at once. */
static void
threads(void)
{
	MPI_Request send, both[2];
	pthread_t thread;
	int got[3];

	MPI_Irecv(&got[0], 1, MPI_INT, rank, 1, everyone, &both[0]);
	MPI_Isend(&word, 1, MPI_INT, rank, 2, everyone, &send);
	MPI_Isend(&word, 1, MPI_INT, rank, 2, everyone, &both[1]);
	pthread_create(&thread, NULL, wait_for_both, both);
	for (int i = 1; i < 3; i++)
		MPI_Recv(&got[i], 1, MPI_INT, rank, 2, everyone, MPI_STATUS_IGNORE);
	usleep(50000);
	MPI_Wait(&send, MPI_STATUS_IGNORE);
	MPI_Irecv(&other, 1, MPI_INT, next, UNSENT_TAG, everyone, &request);
	MPI_Send(&word, 1, MPI_INT, rank, 1, everyone);
	pthread_join(thread, NULL);
	wait_for_request();
}

static void
receive(void)
{
	MPI_Recv(&word, 1, MPI_INT, next, UNSENT_TAG, everyone, MPI_STATUS_IGNORE);
}

#if MPI_VERSION >= 4
static void
large_count(void)
{
	MPI_Recv_c(&word, 1, MPI_INT, next, UNSENT_TAG, everyone, MPI_STATUS_IGNORE);
}
#endif

#ifdef HAS_MPI_4
static void
exchange(void)
{
	MPI_Isendrecv(&word, 1, MPI_INT, next, 1, &other, 1, MPI_INT, next, UNSENT_TAG, everyone,
	              &request);
	wait_for_request();
}

static void
partitioned(void)
{
	MPI_Precv_init(&word, 1, 1, MPI_INT, next, UNSENT_TAG, everyone, MPI_INFO_NULL, &request);
	MPI_Start(&request);
	wait_for_request();
}

static void
duplicate(void)
{
	MPI_Comm made;

	MPI_Comm_idup_with_info(pair, MPI_INFO_NULL, &made, &request);
	wait_for_request();
}

static void
start_session(void)
{
	MPI_Session session;
	MPI_Group group;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "ring", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &everyone);
}
#define BARRIER_INIT MPI_Barrier_init
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define BARRIER_INIT MPIX_Barrier_init
#endif

#ifdef BARRIER_INIT
static void
persistent(void)
{
	MPI_Start(&request);
	wait_for_request();
}
#endif

static const struct {
	const char *name;
	void (*wait)(void);
} ways[] = {
    {"receive", receive},         {"threads", threads},
#if MPI_VERSION >= 4
    {"large_count", large_count},
#endif
#ifdef HAS_MPI_4
    {"exchange", exchange},       {"partitioned", partitioned},
    {"duplicate", duplicate},     {"session", receive},
#endif
#ifdef BARRIER_INIT
    {"persistent", persistent},
#endif
};

static int
count_of(const char *way, char **names)
{
	int count = 0;

	while (*names)
		count += strcmp(*names++, way) == 0;
	return count;
}

/* Those that need a communicator with the next rank get one. */
static void
make_pairs(char **names)
{
	for (int first = 0; first < size; first++) {
		MPI_Comm made;
		int is_member = rank == first || rank == (first + 1) % size;

		if (strcmp(names[first], "duplicate") != 0 &&
		    strcmp(names[first], "persistent") != 0)
			continue;
		MPI_Comm_split(everyone, is_member ? 0 : MPI_UNDEFINED, 0, &made);
		pair = rank == first ? made : pair;
#ifdef BARRIER_INIT
		if (is_member && strcmp(names[first], "persistent") == 0)
			BARRIER_INIT(made, MPI_INFO_NULL, &request);
#endif
	}
}

int
main(int argc, char **argv)
{
	size_t count = sizeof(ways) / sizeof(*ways);
	int provided, sessions = count_of("session", argv + 1);

	for (size_t i = 0; argc == 1 && i < count; i++)
		puts(ways[i].name);
	if (argc == 1)
		return 0;
	everyone = MPI_COMM_WORLD;
	if (sessions < argc - 1)
		MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
#ifdef HAS_MPI_4
	if (sessions)
		start_session();
#endif
	MPI_Comm_rank(everyone, &rank);
	MPI_Comm_size(everyone, &size);
	next = (rank + 1) % size;
	if (size != argc - 1)
		return 2;
	make_pairs(argv + 1);
	for (size_t i = 0; i < count; i++)
		if (strcmp(argv[1 + rank], ways[i].name) == 0)
			ways[i].wait();
	return 2;
}
