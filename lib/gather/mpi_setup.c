/* Starts and ends MPI with time limits, and waits for it without spinning. */
#include <mpi.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "gather/mpi_setup.h"

enum { START_TIMEOUTS = 10 };

#define MIN_POLL_INTERVAL (RP_MILLISECOND / 50)
#define MAX_POLL_INTERVAL (10 * RP_MILLISECOND)
#define FORWARDING_TIME (300 * RP_MILLISECOND)

static struct rp_buf exit_message;
static volatile sig_atomic_t exit_status;

static void
give_up(int signal)
{
	(void)signal;
	rp_write_all(STDERR_FILENO, rp_buf_str(&exit_message));
	_exit(exit_status);
}

/* MPI's own waits have no limit. A delay of 0 cancels. */
static void
give_up_after(int64_t ns, int status)
{
	struct itimerval timer = {.it_value = {ns / RP_SECOND, ns % RP_SECOND / 1000}};

	exit_status = status;
	signal(SIGALRM, give_up);
	setitimer(ITIMER_REAL, &timer, NULL);
}

/* Slurm also gives a rank to batch scripts and login shells, which are no numbered step. */
static struct rp_launch
launch_of_self(void)
{
	struct rp_buf environment = {0};
	struct rp_launch launch = rp_launch_own(&environment);
	int32_t step;

	if (launch.by_slurm && !rp_parse_index(launch.slurm_step, &step))
		launch.rank = -1;
	rp_buf_free(&environment);
	return (struct rp_launch){.rank = launch.rank, .size = launch.size};
}

struct rp_world
rp_world_init(int64_t timeout)
{
	struct rp_world world = {0, 1, timeout};
	struct rp_launch launch = launch_of_self();
	int provided;

	if (launch.rank < 0 || launch.size == 1)
		return world;
	rp_diag_divert(&exit_message);
	if (launch.rank < 2) /* Enough to be heard, even if rank 0 is the one that is missing. */
		rp_error("some ranks did not start within ten times --rank-timeout");
	rp_diag_divert(NULL);
	give_up_after(START_TIMEOUTS * timeout, RP_EXIT_TROUBLE);
	MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &world.size);
	if (world.size == 1 && launch.size > 1) {
		if (launch.rank == 0)
			rp_error("the launcher started %d ranks, but MPI joined none of them; use "
			         "this MPI's own mpirun, or srun --mpi=pmix or pmi2",
			         launch.size);
		rp_world_exit(world, false, RP_EXIT_TROUBLE);
	}
	return world;
}

int64_t
rp_world_poll_interval(int64_t idle)
{
	int64_t interval = RP_MAX(RP_MIN(idle / 8, RP_MILLISECOND), idle / 64);

	return RP_MIN(RP_MAX(interval, MIN_POLL_INTERVAL), MAX_POLL_INTERVAL);
}

static void
await(MPI_Request *request)
{
	int64_t start = rp_now();
	int done;

	for (MPI_Test(request, &done, MPI_STATUS_IGNORE); !done;
	     MPI_Test(request, &done, MPI_STATUS_IGNORE))
		rp_sleep(rp_world_poll_interval(rp_now() - start));
}

void
rp_world_barrier(struct rp_world world)
{
	MPI_Request request;

	if (world.size > 1) {
		MPI_Ibarrier(MPI_COMM_WORLD, &request);
		await(&request);
		MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	}
	give_up_after(0, 0);
}

void
rp_world_exit(struct rp_world world, bool broken, int status)
{
	int started;

	MPI_Initialized(&started);
	exit_message.n = 0;
	give_up_after(world.timeout + FORWARDING_TIME, status);
	if (started && broken) {
		rp_sleep(FORWARDING_TIME); /* The launcher drops output that it has not read. */
		MPI_Abort(MPI_COMM_WORLD, status);
	} else if (started) {
		MPI_Finalize();
	}
	exit(status);
}

void *
rp_world_gather(struct rp_world world, struct rp_str own)
{
	char *all = world.rank == 0 ? rp_alloc((size_t)world.size, own.n) : NULL;
	MPI_Request request;

	if (all && world.size == 1)
		return memcpy(all, own.p, own.n);
	MPI_Igather(own.p, (int)own.n, MPI_BYTE, all, (int)own.n, MPI_BYTE, 0, MPI_COMM_WORLD,
	            &request);
	await(&request);
	return all;
}

void
rp_world_broadcast(struct rp_world world, int *numbers, int count)
{
	MPI_Request request;

	if (world.size > 1) {
		MPI_Ibcast(numbers, count, MPI_INT, 0, MPI_COMM_WORLD, &request);
		await(&request);
	}
}

void
rp_world_send(int to, struct rp_str bytes)
{
	MPI_Request request;

	MPI_Isend(bytes.p, (int)bytes.n, MPI_BYTE, to, 0, MPI_COMM_WORLD, &request);
	await(&request);
}

void
rp_world_receive(int from, struct rp_buf *bytes)
{
	int64_t start = rp_now();
	MPI_Request request;
	MPI_Status status;
	int arrived, size;

	for (MPI_Iprobe(from, 0, MPI_COMM_WORLD, &arrived, &status); !arrived;
	     MPI_Iprobe(from, 0, MPI_COMM_WORLD, &arrived, &status))
		rp_sleep(rp_world_poll_interval(rp_now() - start));
	MPI_Get_count(&status, MPI_BYTE, &size);
	bytes->n = 0;
	MPI_Irecv(rp_buf_room(bytes, (size_t)size), size, MPI_BYTE, from, 0, MPI_COMM_WORLD,
	          &request);
	await(&request);
	bytes->n = (size_t)size;
}
