/*
 * victim signals COUNT: sends itself that many signals, and exits 0 if all arrive.
 * victim sleep: waits in disk sleep, for a child that shares its memory, until that is killed.
 */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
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
	for (long i = 0; i < total; i++)
		kill(getpid(), SIGUSR1);
	return arrived != total;
}
