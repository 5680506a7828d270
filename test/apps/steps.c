/* Does what its arguments say, one step each, so that a test reads like the program it runs. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/region.h>

static void
repeat(long times, int names)
{
	char name[32] = "tick";

	for (long i = 0; i < times; i++) {
		if (names)
			snprintf(name, sizeof(name), "tick %ld", i);
		rp_region_begin(name);
		rp_region_end();
	}
}

static void
spawn(void)
{
	if (fork() == 0) {
		rp_region_end();
		repeat(1, 0);
		execl("/proc/self/exe", "steps", "+child", "-", (char *)NULL);
		_exit(1);
	}
	wait(NULL);
}

/* Works, and now and then asks whether somebody wants it to stop. */
static void
work_and_poll(long milliseconds)
{
	for (int found = 0; milliseconds > 0 && !found; milliseconds -= 10) {
		usleep(10000);
		MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
	}
}

static void
take(const char *step)
{
	const char *equals = strchr(step, '=');
	long number = equals ? strtol(equals + 1, NULL, 10) : 0;

	if (step[0] == '+')
		rp_region_begin(step + 1);
	else if (step[0] == '-')
		rp_region_end();
	else if (!strncmp(step, "repeat=", 7) || !strncmp(step, "distinct=", 9))
		repeat(number, step[0] == 'd');
	else if (!strncmp(step, "sleep=", 6))
		usleep((useconds_t)number * 1000);
	else if (!strncmp(step, "poll=", 5))
		work_and_poll(number);
	else if (!strncmp(step, "raise=", 6))
		raise((int)number);
	else if (!strcmp(step, "spawn"))
		spawn();
	else if (!strcmp(step, "init"))
		MPI_Init(NULL, NULL);
	else if (!strcmp(step, "barrier"))
		MPI_Barrier(MPI_COMM_WORLD);
	else if (!strcmp(step, "bcast"))
		MPI_Bcast(&number, 1, MPI_LONG, 0, MPI_COMM_WORLD);
	else if (!strcmp(step, "abort"))
		MPI_Abort(MPI_COMM_WORLD, 3);
	else if (!strcmp(step, "finalize"))
		MPI_Finalize();
	else
		fprintf(stdout, "%s\n", step); /* in one write, even unbuffered */
	fflush(stdout);
}

int
main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		take(argv[i]);
	return 0;
}
