/*
 * random-fate SEED runs a random, correct program on four ranks, until one of them meets a random
 * fate. random-fate SEED answer prints that fate, and a pattern for the verdict that it must get.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { RANKS = 4, STEPS = 16 };
enum fate { SEGV, ABORT, MPI_ABORT, BAD_RANK, KILL, EXIT, SLEEP, STOP, CANCEL, EXTRA, SKIP, FATES };

static const char *const names[] = {"segv",  "abort", "mpi_abort", "bad_rank", "kill", "exit",
                                    "sleep", "stop",  "cancel",    "extra",    "skip"};
static int in[RANKS], out[RANKS];

static int
pick(int n)
{
	return (int)(random() % n);
}

static void
exchange(MPI_Comm comm, int rank, int size, int tag)
{
	MPI_Request requests[2];

	MPI_Irecv(in, 1, MPI_INT, (rank + 1) % size, tag, comm, &requests[0]);
	MPI_Isend(out, 1, MPI_INT, (rank + size - 1) % size, tag, comm, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void
collect(MPI_Comm comm, int rank, int size, int root, int tag)
{
	if (rank != root)
		MPI_Send(out, 1, MPI_INT, root, tag, comm);
	for (int i = 1; rank == root && i < size; i++)
		MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
}

static void
communicate(MPI_Comm comm, int step, int choices)
{
	int rank, size, root = pick(2), choice = pick(choices);
	MPI_Request request;

	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &size);
	if (choice == 0)
		MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, comm);
	if (choice == 1)
		MPI_Barrier(comm);
	if (choice == 2)
		MPI_Bcast(in, 1, MPI_INT, root, comm);
	if (choice == 3)
		MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, root, comm);
	if (choice == 4 && MPI_Ibarrier(comm, &request) == MPI_SUCCESS)
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	if (choice == 5)
		MPI_Sendrecv_replace(in, 1, MPI_INT, rank ^ 1, step, rank ^ 1, step, comm,
		                     MPI_STATUS_IGNORE);
	if (choice == 6)
		exchange(comm, rank, size, step);
	if (choice == 7)
		collect(comm, rank, size, root, step);
}

static void
meet(enum fate fate)
{
	if (fate == SEGV || fate == KILL || fate == STOP)
		raise(fate == SEGV ? SIGSEGV : fate == KILL ? SIGKILL : SIGSTOP);
	if (fate == ABORT)
		abort();
	if (fate == MPI_ABORT)
		MPI_Abort(MPI_COMM_WORLD, 3);
	if (fate == BAD_RANK)
		MPI_Send(out, 1, MPI_INT, RANKS, 0, MPI_COMM_WORLD);
	if (fate == EXIT)
		exit(0);
	if (fate == CANCEL && puts("cancel me") >= 0)
		fflush(stdout);
	if (fate == SLEEP || fate == CANCEL)
		sleep(600);
}

/* Among messages, a wrong collective can close a cycle at once, and then all in it are culprits. */
static void
print_answer(enum fate fate, int victim, int only_collectives)
{
	printf("%s ", names[fate]);
	if (fate <= EXIT)
		printf("crash \\[%d\\]\n", victim);
	else if (fate <= CANCEL)
		printf("stalled \\[%d\\]%s\n", victim, fate == CANCEL ? "|unknown \\[\\]" : "");
	else if (only_collectives)
		printf("mismatch \\[%d\\]\n", victim);
	else
		printf("(mismatch|deadlock) .*%d.*\n", victim);
}

int
main(int argc, char **argv)
{
	unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
	enum fate fate = seed % FATES;
	int rank, victim, fatal_step, only_collectives;
	MPI_Comm half;

	srandom(seed);
	victim = pick(RANKS);
	fatal_step = pick(STEPS);
	only_collectives = fate >= EXTRA && pick(3);
	if (argc > 2) {
		print_answer(fate, victim, only_collectives);
		return 0;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
	for (int step = 0; step < STEPS; step++) {
		if (step == fatal_step && rank == victim)
			meet(fate);
		if (step == fatal_step && (rank == victim ? fate == EXTRA : fate == SKIP))
			MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		communicate(only_collectives || pick(3) ? MPI_COMM_WORLD : half, step,
		            only_collectives ? 4 : 8);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
