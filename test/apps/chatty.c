/*
 * chatty PATTERN [ROUNDS]: MPI calls that have next to nothing to do, eight functions deep. Prints
 * the nanoseconds of a call. Without ROUNDS, it prints instead what a preloaded tool adds to a call
 * and what two readings of the clock take. Short turns through the tool, past it and on the clock
 * alternate, so that the machine's other work disturbs all three alike.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TURNS = 301, ROUNDS_A_TURN = 2000, DEPTH = 8, THREADS = 2 };

#define FUNCTIONS(X) X(Send) X(Recv) X(Isend) X(Irecv) X(Waitall) X(Test) X(Iprobe) X(Allreduce)
#define MEMBER(name) __typeof__(MPI_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LINKED(name) MPI_##name,
#define LOOK_UP(name) *(void **)&direct.name = dlsym(library, "MPI_" #name);

struct functions {
	FUNCTIONS(MEMBER)
};

struct worker {
	MPI_Comm comm;
	MPI_Request pending;
	double result, readings;
};

static const struct functions linked = {FUNCTIONS(LINKED)};
static struct functions direct;
static pthread_barrier_t turn_start;
static int rank, rounds;

/* Each pattern makes one round, and returns its number of calls. */
static int
blocking(const struct functions *mpi, struct worker *worker)
{
	double word = 0;

	mpi->Send(&word, 1, MPI_DOUBLE, rank, 0, worker->comm);
	mpi->Recv(&word, 1, MPI_DOUBLE, rank, 0, worker->comm, MPI_STATUS_IGNORE);
	return 2;
}

static int
non_blocking(const struct functions *mpi, struct worker *worker)
{
	MPI_Request requests[2];
	double in, out = 0;

	mpi->Irecv(&in, 1, MPI_DOUBLE, rank, 0, worker->comm, &requests[0]);
	mpi->Isend(&out, 1, MPI_DOUBLE, rank, 0, worker->comm, &requests[1]);
	mpi->Waitall(2, requests, MPI_STATUSES_IGNORE);
	return 3;
}

static int
test(const struct functions *mpi, struct worker *worker)
{
	int flag;

	mpi->Test(&worker->pending, &flag, MPI_STATUS_IGNORE);
	return 1;
}

static int
probe(const struct functions *mpi, struct worker *worker)
{
	int flag;

	mpi->Iprobe(MPI_ANY_SOURCE, 0, worker->comm, &flag, MPI_STATUS_IGNORE);
	return 1;
}

static int
collective(const struct functions *mpi, struct worker *worker)
{
	double in, out = 0;

	mpi->Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, worker->comm);
	return 1;
}

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)(time.tv_sec % 100000) * 1e9 + (double)time.tv_nsec;
}

static int
read_clock_twice(const struct functions *mpi, struct worker *worker)
{
	struct timespec time;

	(void)mpi, (void)worker;
	clock_gettime(CLOCK_MONOTONIC, &time);
	clock_gettime(CLOCK_MONOTONIC, &time);
	return 1;
}

typedef int one_round(const struct functions *mpi, struct worker *worker);

static one_round *pattern;

static double
time_a_call(one_round *round, const struct functions *mpi, struct worker *worker, int count)
{
	double start, calls = 0;

	pthread_barrier_wait(&turn_start);
	start = now();
	while (count-- > 0)
		calls += round(mpi, worker);
	return (now() - start) / calls;
}

static int
compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double
median(double *values)
{
	qsort(values, TURNS, sizeof(*values), compare);
	return values[TURNS / 2];
}

static void
take_turns(struct worker *worker)
{
	double added[TURNS], readings[TURNS];

	for (int i = 0; i < TURNS; i++) {
		added[i] = time_a_call(pattern, &linked, worker, ROUNDS_A_TURN);
		added[i] -= time_a_call(pattern, &direct, worker, ROUNDS_A_TURN);
		readings[i] = time_a_call(read_clock_twice, NULL, worker, ROUNDS_A_TURN);
	}
	worker->result = median(added);
	worker->readings = median(readings);
}

static void
descend(struct worker *worker, int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 0)
		descend(worker, depth - 1);
	else if (rounds)
		worker->result = time_a_call(pattern, &linked, worker, rounds);
	else
		take_turns(worker);
}

static void *
work(void *argument)
{
	struct worker *worker = argument;
	int word;

	MPI_Irecv(&word, 1, MPI_INT, rank, 1, worker->comm, &worker->pending);
	descend(worker, DEPTH - 5);
	MPI_Send(&rank, 1, MPI_INT, rank, 1, worker->comm);
	MPI_Wait(&worker->pending, MPI_STATUS_IGNORE);
	return NULL;
}

/* A tool wraps no MPI_Wtick, so that leads to the library. */
static void
find_direct_functions(void)
{
	Dl_info info;
	void *library = dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtick"), &info)
	                    ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
	                    : NULL;

	FUNCTIONS(LOOK_UP)
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		one_round *round;
	} patterns[] = {
	    {"blocking", blocking}, {"non-blocking", non_blocking}, {"test", test},
	    {"probe", probe},       {"collective", collective},     {"threads", non_blocking}};
	bool threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
	int threads = threaded ? THREADS : 1, provided;
	struct worker workers[THREADS];
	pthread_t ids[THREADS];

	for (size_t i = 0; argc > 1 && i < sizeof(patterns) / sizeof(*patterns); i++)
		if (strcmp(argv[1], patterns[i].name) == 0)
			pattern = patterns[i].round;
	if (!pattern)
		return 2;
	rounds = argc > 2 ? atoi(argv[2]) : 0;
	MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
	                &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	find_direct_functions();
	pthread_barrier_init(&turn_start, NULL, threads);
	for (int i = 0; i < threads; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
	for (int i = 1; i < threads; i++)
		pthread_create(&ids[i], NULL, work, &workers[i]);
	work(workers);
	for (int i = 1; i < threads; i++)
		pthread_join(ids[i], NULL);
	if (rank == 0)
		printf(rounds ? "%.2f\n" : "%.2f %.2f\n", workers->result, workers->readings);
	return MPI_Finalize();
}
