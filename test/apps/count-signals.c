/* count-signals [leave]: prints how often SIGUSR1 came. It may first leave its process group. */
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	struct timespec patience = {.tv_sec = 60};
	sigset_t set;
	int count = 0;

	(void)argv;
	if (argc > 1)
		setpgid(0, 0);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	dprintf(STDOUT_FILENO, "ready\n");
	for (; sigtimedwait(&set, NULL, &patience) > 0; count++)
		patience = (struct timespec){.tv_nsec = 300000000};
	dprintf(STDOUT_FILENO, "got %d\n", count);
	return 0;
}
