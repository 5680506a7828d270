/* deaths HOW [RANK [STEP]]: that rank dies or blocks in that way at that step of a healthy ring. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 6, NO_SUCH_RANK = 17 };

static int *volatile nowhere = (int *)16;
static volatile int zero, seven = 7;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;
static sigjmp_buf safe_place;

static void
write_nowhere(void)
{
	*nowhere = 1; /* the faulting line */
}

static int
recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char frame[1 << 16];

	frame[0] = (char)depth;
	return zero ? 0 : recurse(depth + 1) + frame[0];
}

static void *
crash_in_thread(void *unused)
{
	write_nowhere();
	return unused;
}

static void *
hold_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&locked);
	while (!zero)
		pause();
	return unused;
}

static void
wait_for_mutex(void)
{
	pthread_t thread;

	pthread_barrier_init(&locked, NULL, 2);
	pthread_create(&thread, NULL, hold_mutex, NULL);
	pthread_barrier_wait(&locked);
	pthread_mutex_lock(&mutex);
}

static void
abort_job(int signal)
{
	puts("own handler");
	fflush(stdout);
	MPI_Abort(MPI_COMM_WORLD, signal);
}

static void
jump_back(int signal)
{
	siglongjmp(safe_place, signal);
}

static void
recover(void)
{
	signal(SIGSEGV, jump_back);
	if (!sigsetjmp(safe_place, 1))
		write_nowhere();
}

static void
die(const char *how)
{
	pthread_t thread;
	int value = 0;

#define IS(name) (strcmp(how, name) == 0)
	if (IS("recover") || IS("recover_then_abort"))
		recover();
	if (IS("handler"))
		signal(SIGSEGV, abort_job);
	if (IS("segv") || IS("handler"))
		write_nowhere();
	if (IS("thread") && pthread_create(&thread, NULL, crash_in_thread, NULL) == 0)
		pthread_join(thread, NULL);
	if (IS("overflow"))
		recurse(0);
	if (IS("fpe") && (value = seven / zero) == 0) /* Arm gives 0. */
		raise(SIGFPE);
	if (IS("assert"))
		abort();
	if (IS("kill"))
		raise(SIGKILL);
	if (IS("abort") || IS("recover_then_abort"))
		MPI_Abort(MPI_COMM_WORLD, 5);
	if (IS("bad_rank"))
		MPI_Send(&value, 1, MPI_INT, NO_SUCH_RANK, 0, MPI_COMM_WORLD);
	if (IS("bad_count"))
		MPI_Bcast(&value, -seven, MPI_INT, 0, MPI_COMM_WORLD);
	if (IS("bad_buffer"))
		MPI_Send(nowhere, 64, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
	if (IS("exit"))
		exit(0);
	if (IS("exit3"))
		_exit(3);
	if (IS("mutex") || IS("fifo") || IS("spin") || IS("sleep")) {
		puts("blocking");
		fflush(stdout);
	}
	if (IS("mutex"))
		wait_for_mutex();
	if (IS("fifo"))
		close(open("fifo", O_RDONLY));
	if (IS("sleep"))
		sleep(600);
	while (IS("spin") && !zero)
		continue;
}

int
main(int argc, char **argv)
{
	int victim = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
	int fatal_step = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1;
	int rank, size, value = 0;

	if (strcmp(argv[1], "before_init") == 0)
		MPI_Barrier(MPI_COMM_WORLD);
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int step = 0; step < STEPS; step++) {
		if (rank == victim && step == fatal_step)
			die(argv[1]);
		if (step % 2)
			MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		else
			MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % size, 0,
			                     (rank + size - 1) % size, 0, MPI_COMM_WORLD,
			                     MPI_STATUS_IGNORE);
	}
	MPI_Finalize();
	return 0;
}
