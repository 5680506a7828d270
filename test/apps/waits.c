/*
 * waits NAME runs one of many small programs on four ranks. waits alone lists each with the verdict
 * and culprits that it must get, and the options that it needs.
 */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define ANY MPI_ANY_SOURCE

enum { LARGE = 1 << 20 };

static int rank, in[LARGE], out[LARGE], flag;
static MPI_Request requests[4];
static MPI_Comm comm, other;
static MPI_Group group;
static MPI_Win window;
static MPI_File file;

static void
get(int from, int tag, MPI_Comm on)
{
	MPI_Recv(in, LARGE, MPI_INT, from, tag, on, MPI_STATUS_IGNORE);
}

static void
put(int to, int tag, MPI_Comm on)
{
	MPI_Send(out, 1, MPI_INT, to, tag, on);
}

static void
expect(int slot, int from)
{
	MPI_Irecv(in + slot, 1, MPI_INT, from, 0, WORLD, &requests[slot]);
}

static void
sum(MPI_Comm on)
{
	MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, on);
}

static void
meet(void)
{
	MPI_Barrier(WORLD);
}

/* Longer than the time-out, and for ever. */
static void
dawdle(void)
{
	usleep(1200000);
}

static void
compute(void)
{
	for (;;)
		pause();
}

static void
halve(void)
{
	MPI_Comm_split(WORLD, rank / 2, -rank, &comm);
}

static MPI_Group
group_of(int count, const int *ranks)
{
	MPI_Comm_group(WORLD, &group);
	MPI_Group_incl(group, count, ranks, &group);
	return group;
}

static void
open_window(void)
{
	MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &(int *){NULL}, &window);
}

static void
lock(int target)
{
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
	MPI_Put(out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
	MPI_Win_flush(target, window);
}

static void
open_file(void)
{
	MPI_File_open(WORLD, "waits.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
}

static void
put_buffered(int to, int count)
{
	static char room[sizeof(out) + MPI_BSEND_OVERHEAD];

	MPI_Buffer_attach(room, sizeof(room));
	MPI_Bsend(out, count, MPI_INT, to, 0, WORLD);
	MPI_Buffer_detach(&(void *){NULL}, &flag);
}

static void *
get_from_partner(void *unused)
{
	get(rank ^ 1, 0, WORLD);
	return unused;
}

static void *
compute_then_put(void *unused)
{
	compute();
	put(rank ^ 1, 0, WORLD);
	return unused;
}

static void
in_thread(void *(*work)(void *), int join)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	if (join)
		pthread_join(thread, NULL);
}

#define ON(ranks, ...)                                                                             \
	if (ranks) {                                                                               \
		__VA_ARGS__;                                                                       \
	}

/* clang-format off */
#define PROGRAMS(P) \
P(both_receive, "deadlock [0,1]", "", ON(rank < 2, get(1 - rank, 0, WORLD)) meet()) \
P(ring_of_receives, "deadlock [0,1,2,3]", "", get((rank + 1) % 4, 0, WORLD)) \
P(both_send_large, "deadlock [2,3]", "", ON(rank > 1, MPI_Send(out, LARGE, MPI_INT, rank ^ 1, 0, WORLD); get(rank ^ 1, 0, WORLD)) meet()) \
P(needs_buffers, "deadlock [0,1]", "--sync-sends", ON(rank < 2, put(1 - rank, 0, WORLD); get(1 - rank, 0, WORLD)) meet()) \
P(wrong_tag, "deadlock [0,1]", "", ON(rank == 0, put(1, 1, WORLD)) ON(rank == 1, get(0, 2, WORLD)) meet()) \
P(wrong_comm, "deadlock [0,1]", "", MPI_Comm_dup(WORLD, &comm); ON(rank == 0, MPI_Ssend(out, 1, MPI_INT, 1, 0, comm)) ON(rank == 1, get(0, 0, WORLD)) meet()) \
P(own_receive, "deadlock [2]", "", ON(rank == 2, get(2, 0, WORLD)) meet()) \
P(skips_barrier, "deadlock [3]", "", ON(rank != 3, meet())) \
P(sender_finalized, "deadlock [1]", "", ON(rank == 0, get(1, 0, WORLD))) \
P(message_and_barrier, "deadlock [0,3]", "", ON(rank == 3, get(0, 0, WORLD)) meet(); ON(rank == 0, put(3, 0, WORLD))) \
P(two_comms_crossed, "deadlock [0,1]", "", halve(); MPI_Comm_dup(comm, &other); sum(rank == 0 ? other : comm); sum(rank == 0 ? comm : other); meet()) \
P(split_ranks, "deadlock [2,3]", "", halve(); ON(rank > 1, get(rank % 2, 0, comm)) meet()) \
P(queue_behind_cycle, "deadlock [2,3]", "", get(rank == 3 ? 2 : rank + 1, 0, WORLD)) \
P(wildcard_no_sender, "deadlock [0,1,2,3]", "", ON(rank == 0, get(ANY, 0, WORLD)) meet()) \
P(wildcard_behind_cycle, "deadlock [1,2]", "", ON(rank == 0, get(ANY, 0, WORLD)) ON(rank == 1 || rank == 2, get(3 - rank, 0, WORLD)) meet()) \
P(waitall_half_done, "deadlock [0,2]", "", ON(rank == 0, expect(0, 2); expect(1, 1); MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)) ON(rank == 1, put(0, 0, WORLD)) meet()) \
P(waitany_all_stuck, "deadlock [0,1,2]", "", ON(rank == 0, expect(0, 1); expect(1, 2); MPI_Waitany(2, requests, &flag, MPI_STATUS_IGNORE)) meet()) \
P(polls_in_vain, "deadlock [0,1]", "", ON(rank < 2, expect(0, 1 - rank); while (!flag) MPI_Test(requests, &flag, MPI_STATUS_IGNORE)) meet()) \
P(probes_in_vain, "deadlock [1,2]", "", ON(rank == 1, while (!flag) MPI_Iprobe(2, 0, WORLD, &flag, MPI_STATUS_IGNORE)) meet()) \
P(persistent_unanswered, "deadlock [0,1]", "", ON(rank == 0, MPI_Recv_init(in, 1, MPI_INT, 1, 0, WORLD, requests); for (;;) { MPI_Start(requests); MPI_Wait(requests, MPI_STATUS_IGNORE); }) ON(rank == 1, put(0, 0, WORLD)) meet()) \
P(ibarrier_cycle, "deadlock [0,2]", "", ON(rank == 2, get(0, 0, WORLD)) MPI_Ibarrier(WORLD, requests); MPI_Wait(requests, MPI_STATUS_IGNORE)) \
P(intercomm_cycle, "deadlock [0,2]", "", halve(); MPI_Intercomm_create(comm, 0, WORLD, rank < 2 ? 3 : 1, 0, &other); ON(rank == 0, get(1, 0, other)) MPI_Barrier(other)) \
P(cartesian_exchange, "deadlock [0,1]", "", MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){1}, 0, &comm); MPI_Sendrecv(out, 1, MPI_INT, rank ^ 1, rank < 2, in, 1, MPI_INT, rank ^ 1, 0, comm, MPI_STATUS_IGNORE); meet()) \
P(threads_both_receive, "deadlock [0,1]", "", ON(rank < 2, in_thread(get_from_partner, 1)) meet()) \
P(delivered_send, "deadlock [0,1]", "", ON(rank == 0, MPI_Isend(out, LARGE, MPI_INT, 1, 0, WORLD, requests); get(1, 1, WORLD)) ON(rank == 1, get(0, 0, WORLD); get(0, 0, WORLD)) meet()) \
P(half_an_exchange, "deadlock [0,1]", "", ON(rank == 0, MPI_Sendrecv(out, 1000, MPI_INT, 2, 0, in, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE)) ON(rank == 1, get(0, 9, WORLD)) ON(rank == 2, get(0, 0, WORLD); compute())) \
P(lock_held_in_barrier, "deadlock [1,2]", "", open_window(); ON(rank == 1, lock(0)) meet(); ON(rank == 2, lock(0)) meet()) \
P(never_posts, "deadlock [0,3]", "", open_window(); ON(rank == 3, MPI_Win_start(group_of(1, (int[]){0}), 0, window); MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window); MPI_Win_complete(window)) meet()) \
P(root_needs_buffers, "deadlock [0,1]", "--strict", ON(rank == 1, get(0, 0, WORLD)) MPI_Bcast(in, 1, MPI_INT, 0, WORLD); ON(rank == 0, put(1, 0, WORLD))) \
P(other_collective, "mismatch [2]", "", if (rank == 2) meet(); else sum(WORLD)) \
P(other_root, "mismatch [1]", "", MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, rank == 1 ? 2 : 0, WORLD)) \
P(other_op_unnoticed, "mismatch [3]", "", MPI_Allreduce(out, in, 1, MPI_INT, rank == 3 ? MPI_MAX : MPI_SUM, WORLD)) \
P(extra_bcast, "mismatch [0]", "", ON(rank == 0, MPI_Bcast(out, 1, MPI_INT, 0, WORLD)) meet(); meet()) \
P(mismatch_on_freed_comm, "mismatch [1]", "", MPI_Comm_dup(WORLD, &comm); MPI_Allreduce(out, in, 1, MPI_INT, rank == 1 ? MPI_MIN : MPI_MAX, comm); MPI_Comm_free(&comm)) \
P(other_size_unnoticed, "mismatch [2]", "", MPI_Bcast(in, rank == 2 ? 8 : 4, MPI_INT, 0, WORLD)) \
P(finalizes_one_short, "mismatch [3]", "", ON(rank != 3, MPI_Bcast(in, 1, MPI_INT, 0, WORLD))) \
P(skips_fence, "mismatch [1]", "", open_window(); ON(rank != 1, MPI_Win_fence(0, window)) meet()) \
P(skips_file_write, "mismatch [1]", "", open_file(); ON(rank != 1, MPI_File_write_at_all(file, rank, out, 1, MPI_CHAR, MPI_STATUS_IGNORE)) MPI_File_close(&file)) \
P(other_type, "misuse [0,1]", "--strict", ON(rank == 0, MPI_Send(out, 1, MPI_FLOAT, 1, 0, WORLD)) ON(rank == 1, get(0, 0, WORLD))) \
P(other_type_in_sum, "misuse [1]", "--strict", MPI_Allreduce(out, in, 1, rank == 1 ? MPI_FLOAT : MPI_INT, MPI_SUM, WORLD)) \
P(loose_ends, "misuse [0,1,2]", "--strict", ON(rank == 0, put_buffered(1, 1)) ON(rank == 2, expect(0, 3)) meet()) \
P(open_epoch, "misuse [3]", "--strict", open_window(); ON(rank == 3, MPI_Win_lock_all(0, window)) meet()) \
P(slow_rank, "none []", "", ON(rank == 2, dawdle()) meet()) \
P(has_buffers, "none []", "", put(rank ^ 1, 0, WORLD); get(rank ^ 1, 0, WORLD)) \
P(safe_when_synchronous, "none []", "--sync-sends", expect(0, rank ^ 1); MPI_Isend(out, 1, MPI_INT, rank ^ 1, 0, WORLD, requests + 1); MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)) \
P(wildcards, "none []", "", if (rank) { dawdle(); put(0, rank, WORLD); } else for (int i = 1; i < 4; i++) get(ANY, MPI_ANY_TAG, WORLD)) \
P(reused_handles, "none []", "", for (int i = 0; i < 300; i++) { MPI_Comm_split(WORLD, i % 2 ? rank % 2 : rank / 2, 0, &comm); if (i % 2 ? rank % 2 : rank / 2) sum(comm); else MPI_Barrier(comm); MPI_Comm_free(&comm); }) \
P(undefined_colour, "none []", "", MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &comm); MPI_Comm_idup(WORLD, &other, requests); ON(rank, sum(comm)) MPI_Wait(requests, MPI_STATUS_IGNORE); MPI_Barrier(other)) \
P(crossed_nonblocking, "none []", "", MPI_Comm_dup(WORLD, &comm); MPI_Ibarrier(rank % 2 ? comm : WORLD, requests); MPI_Ibarrier(rank % 2 ? WORLD : comm, requests + 1); MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)) \
P(intercomm_broadcast, "none []", "", halve(); MPI_Intercomm_create(comm, 0, WORLD, rank < 2 ? 3 : 1, 0, &other); MPI_Bcast(in, 1, MPI_INT, rank == 1 ? MPI_ROOT : rank ? 0 : MPI_PROC_NULL, other)) \
P(cancelled_receive, "none []", "", expect(0, rank ^ 1); meet(); MPI_Cancel(requests); MPI_Wait(requests, MPI_STATUS_IGNORE)) \
P(sums_from_two_places, "none []", "--strict", ON(rank % 2, sum(WORLD)) ON(rank % 2 == 0, MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD)) meet()) \
P(idle_while_others_talk, "none []", "--kill-on-hang", for (int i = 0; rank < 2 && i < 100; i++) { usleep(10000); put(1 - rank, 0, WORLD); get(1 - rank, 0, WORLD); } meet()) \
P(straggler, "stalled [2]", "", ON(rank == 2, compute()) sum(WORLD)) \
P(frozen_rank, "stalled [1]", "", ON(rank == 1, raise(SIGSTOP)) meet()) \
P(chain_to_slow_rank, "stalled [3]", "", ON(rank == 3, compute()) get(rank + 1, 0, WORLD)) \
P(wildcard_one_can_send, "stalled [3]", "", ON(rank == 3, compute()) get(rank ? 0 : ANY, 0, WORLD)) \
P(waitany_one_can_send, "stalled [2]", "", ON(rank == 2, compute()) ON(rank == 0, expect(0, 1); expect(1, 2); MPI_Waitany(2, requests, &flag, MPI_STATUS_IGNORE)) get(0, 0, WORLD)) \
P(waitall_with_finished_peer, "stalled [2]", "", ON(rank == 2, compute()) ON(rank == 1, get(0, 0, WORLD)) ON(rank == 0, expect(0, 2); MPI_Isend(out, LARGE, MPI_INT, 1, 0, WORLD, requests + 1); MPI_Waitall(2, requests, MPI_STATUSES_IGNORE))) \
P(root_leaves_early, "stalled [3]", "", ON(rank == 3, compute()) MPI_Bcast(in, 1, MPI_INT, 0, WORLD); meet()) \
P(late_root, "stalled [0]", "", ON(rank == 0, compute()) ON(rank == 3, get(1, 0, WORLD)) MPI_Bcast(in, 1, MPI_INT, 0, WORLD)) \
P(ibarrier_then_receive, "stalled [0]", "", MPI_Ibarrier(WORLD, requests); ON(rank == 0, compute()) get(rank - 1, 0, WORLD)) \
P(threads_one_can_send, "stalled [1]", "", ON(rank == 1, in_thread(compute_then_put, 0)) ON(rank < 2, get(1 - rank, 0, WORLD)) meet()) \
P(exchange_with_slow_rank, "stalled [0]", "", ON(rank == 0, compute()) MPI_Sendrecv(out, 1, MPI_INT, (rank + 1) % 4, 0, in, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE)) \
P(detach_before_receive, "stalled [1]", "", ON(rank == 0, put_buffered(1, LARGE)) ON(rank == 1, compute())) \
P(late_for_group, "stalled [2]", "", ON(rank == 2, compute()) ON(rank > 0, MPI_Comm_create_group(WORLD, group_of(3, (int[]){1, 2, 3}), 0, &comm))) \
/* clang-format on */

#define DEFINE(name, answer, options, ...) \
	static void name(void) \
	{ \
		__VA_ARGS__; \
	}
PROGRAMS(DEFINE)

#define ROW(name, answer, options, ...) {#name, answer, options, name},
static const struct {
	const char *name, *answer, *options;
	void (*run)(void);
} programs[] = {PROGRAMS(ROW){0}};

int
main(int argc, char **argv)
{
	int i = 0, provided;

	for (; programs[i].name && (argc < 2 || strcmp(argv[1], programs[i].name) != 0); i++)
		if (argc < 2)
			printf("%s %s %s\n", programs[i].name, programs[i].answer, programs[i].options);
	if (!programs[i].name)
		return argc > 1;
	MPI_Init_thread(&argc, &argv, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
	MPI_Comm_rank(WORLD, &rank);
	programs[i].run();
	return MPI_Finalize();
}
