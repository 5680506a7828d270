/*
 * victim signals COUNT: sends itself that many signals, and exits 0 if all arrive.
 * victim spin COUNT: spins until SIGUSR1, and prints the milliseconds that it was held, over COUNT.
 * victim sleep: waits in disk sleep, for a child that shares its memory, until that is killed.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t arrived;

static void
count(int signal)
{
	(void)signal;
	arrived++;
}

static int
linger(void *unused)
{
	(void)unused;
	return (int)sleep(100);
}

static double
milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double
time_lost(void)
{
	double last = milliseconds(), lost = 0;

	while (!arrived) {
		double now = milliseconds();

		lost += now - last > 0.01 ? now - last : 0;
		last = now;
	}
	return lost;
}

int
main(int argc, char **argv)
{
	static char stack[1 << 16];
	long total = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (!total) {
		clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
		return 0;
	}
	signal(SIGUSR1, count);
	if (strcmp(argv[1], "spin") == 0)
		return printf("%f\n", time_lost() / (double)total) < 0;
	for (long i = 0; i < total; i++)
		kill(getpid(), SIGUSR1);
	return arrived != total;
}
