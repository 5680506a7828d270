/*
 * split ROUNDS [mpi|regions|busy]: spends known times in functions that compute, wait in several
 * ways, and work in the kernel. Prints the seconds of each, as "name seconds".
 */
#ifndef __clang__
#pragma GCC optimize("O2", "omit-frame-pointer", "no-optimize-sibling-calls", "no-ipa-icf")
#endif
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <rankpipe/region.h>

#define APART __attribute__((noinline))

static volatile double sink;
static int uses_mpi, uses_regions;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void
spin(double seconds)
{
	for (double end = now() + seconds; now() < end;)
		for (int i = 0; i < 20000; i++)
			sink += i;
}

static APART void
force(void)
{
	spin(0.030);
}

static APART void
neighbours(void)
{
	spin(0.011);
}

static APART void
nap(void)
{
	usleep(17000);
}

static void *
hold_lock(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&locked);
		pthread_mutex_lock(&lock);
		pthread_barrier_wait(&locked);
		usleep(13000);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static APART void
contend(void)
{
	pthread_barrier_wait(&locked);
	pthread_barrier_wait(&locked);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

/* Nearly all of this is processor time in the kernel. */
static APART void
read_input(void)
{
	static char room[1 << 18];
	int fd = open("/proc/self/exe", O_RDONLY);

	for (double end = now() + 0.014; now() < end;)
		for (int i = 0; i < 20; i++)
			sink += (double)pread(fd, room, sizeof(room), 0);
	close(fd);
}

static int
linger(void *unused)
{
	(void)unused;
	return usleep(15000);
}

/* The parent of a child that shares its memory is in disk sleep, on any file system. */
static APART void
disk_sleep(void)
{
	static char stack[1 << 16];

	waitpid(clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL), NULL,
	        0);
}

static APART void
reduce(void)
{
	int one = 1, sum;

	if (uses_mpi)
		MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* These two call the same place with the same stack pointer. */
static APART void
check_energy(void)
{
	reduce();
}

static APART void
check_mass(void)
{
	reduce();
}

static struct {
	const char *name;
	void (*run)(void);
	double seconds;
} parts[] = {{"force", force, 0},           {"nap", nap, 0},
             {"neighbours", neighbours, 0}, {"contend", contend, 0},
             {"read_input", read_input, 0}, {"disk_sleep", disk_sleep, 0}};

static APART void
step(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		double start = now();

		if (uses_regions && i == 0)
			rp_region_begin("forces");
		parts[i].run();
		parts[i].seconds += now() - start;
		if (uses_regions && i == 0) {
			check_mass();
			rp_region_end();
		}
	}
	check_energy();
	check_mass();
}

int
main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	size_t count = strcmp(mode, "busy") == 0 ? 1 : sizeof(parts) / sizeof(parts[0]);
	pthread_t holder;

	uses_regions = strcmp(mode, "regions") == 0;
	if ((uses_mpi = uses_regions || strcmp(mode, "mpi") == 0))
		MPI_Init(&argc, &argv);
	pthread_barrier_init(&locked, NULL, 2);
	pthread_create(&holder, NULL, hold_lock, NULL);
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
		step(count);
	for (size_t i = 0; i < count; i++)
		printf("%s %f\n", parts[i].name, parts[i].seconds);
	if (uses_mpi)
		MPI_Finalize();
	return 0;
}
