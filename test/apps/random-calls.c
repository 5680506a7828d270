/*
 * random-calls SEED STEPS THREADS [legal]: a seeded MPI program. It uses every way to send, receive
 * and complete, cancels receives, and unless it is told to be legal, makes calls that fail. Each
 * rank writes result.RANK, which depends only on the arguments, and calls.RANK, which says how
 * often it made each call. A message's size shows its place among those of its sender and tag.
 */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 8, MOST_THREADS = 4, MOST_MESSAGES = 24, ROOM = 40000, MOST_CALLS = 128 };
enum { UNSENT_TAG = 100, ERROR_TAG, EXCHANGE_TAG, PARTITIONED_TAG };

struct worker {
	MPI_Comm comm;
	int rank;
	uint64_t shared, own; /* random states: the first is the same on all ranks */
	uint64_t digest;
	int sent[MOST_RANKS], errors;
	bool jumps;
	jmp_buf handler_exit;
	const char *names[MOST_CALLS];
	long counts[MOST_CALLS];
	char in[2 * MOST_MESSAGES][ROOM], out[2 * MOST_MESSAGES][ROOM];
};

static struct worker workers[MOST_THREADS];
static _Thread_local struct worker *me;
static int size, steps, threads;
static bool legal;
static MPI_Errhandler handler, usual_handler;

#define CALL(name, ...) (count("MPI_" #name), MPI_##name(__VA_ARGS__))

/* With MPI 4, half of these calls are the large-count ones. */
#if MPI_VERSION >= 4
#define SIZED(name, ...)                                                                           \
	(count("MPI_" #name),                                                                      \
	 draw(&me->own, 2) ? MPI_##name##_c(__VA_ARGS__) : MPI_##name(__VA_ARGS__))
#else
#define SIZED CALL
#endif

static void
count(const char *name)
{
	int i = 0;

	while (me->names[i] && strcmp(me->names[i], name) != 0)
		i++;
	me->names[i] = name;
	me->counts[i]++;
}

static int
draw(uint64_t *state, int below)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (int)((*state >> 33) % (unsigned)below);
}

static void
note(int64_t value)
{
	me->digest = (me->digest ^ (uint64_t)value) * 1099511628211U;
}

static void
note_error(int error)
{
	int class;

	MPI_Error_class(error, &class);
	note(class);
}

static void
on_error(MPI_Comm *comm, int *error, ...) /* NOLINT(readability-non-const-parameter) */
{
	(void)comm, (void)error;
	me->errors++;
	if (me->jumps)
		longjmp(me->handler_exit, 1);
}

/* Each sender has its own tag for a receiver, so a wildcard cannot take another's message. */
static int
tag_of(int from, int to)
{
	return (from - to + size) % size;
}

static int
fill(char *buffer, int to)
{
	int number = ++me->sent[to];

	memcpy(buffer, &number, sizeof(number));
	return number % 29 ? 8 + number % 200 : ROOM - number % 200;
}

static void
note_message(const char *buffer)
{
	int number;

	memcpy(&number, buffer, sizeof(number));
	note(number);
}

static void
post_receive(int from, char *in, MPI_Request *request, bool *persistent)
{
	int wildcard = draw(&me->own, 4), source = wildcard == 0 ? MPI_ANY_SOURCE : from;
	int tag = wildcard == 1 ? MPI_ANY_TAG : tag_of(from, me->rank);

	if ((*persistent = !draw(&me->own, 5))) {
		SIZED(Recv_init, in, ROOM, MPI_CHAR, source, tag, me->comm, request);
		CALL(Start, request);
	} else {
		SIZED(Irecv, in, ROOM, MPI_CHAR, source, tag, me->comm, request);
	}
}

static void
post_send(int to, char *out, MPI_Request *request, bool *persistent)
{
	int bytes = fill(out, to), tag = tag_of(me->rank, to), way = draw(&me->own, 8);

	*request = MPI_REQUEST_NULL;
	if ((*persistent = way == 0)) {
		SIZED(Send_init, out, bytes, MPI_CHAR, to, tag, me->comm, request);
		CALL(Startall, 1, request);
	} else if (way == 1) {
		SIZED(Send, out, bytes, MPI_CHAR, to, tag, me->comm);
	} else if (way == 2) {
		SIZED(Issend, out, bytes, MPI_CHAR, to, tag, me->comm, request);
	} else if (way == 3 && threads == 1) {
		SIZED(Bsend, out, bytes, MPI_CHAR, to, tag, me->comm);
	} else if (way == 4 && threads == 1) {
		SIZED(Ibsend, out, bytes, MPI_CHAR, to, tag, me->comm, request);
	} else {
		SIZED(Isend, out, bytes, MPI_CHAR, to, tag, me->comm, request);
	}
}

/* One call of the WAYth kind. Returns whether there is more to complete. */
static bool
complete_some(int way, int n, MPI_Request *requests, MPI_Status *statuses)
{
	int indices[2 * MOST_MESSAGES], flag = 1, done = 0;

	switch (way) {
	case 0:
		return CALL(Waitall, n, requests, statuses);
	case 1:
		CALL(Waitany, n, requests, &done, statuses);
		return done != MPI_UNDEFINED;
	case 2:
		CALL(Waitsome, n, requests, &done, indices, statuses);
		return done != MPI_UNDEFINED;
	case 3:
		CALL(Testall, n, requests, &flag, statuses);
		return !flag;
	case 4:
		CALL(Testany, n, requests, &done, &flag, statuses);
		return !flag || done != MPI_UNDEFINED;
	default:
		CALL(Testsome, n, requests, &done, indices, statuses);
		return done != MPI_UNDEFINED;
	}
}

static void
complete_one(int way, MPI_Request *request, MPI_Status *status)
{
	for (int flag = way == 0; !flag; sched_yield())
		if (way == 1)
			CALL(Test, request, &flag, status);
		else
			CALL(Request_get_status, *request, &flag, status);
	CALL(Wait, request, status);
}

static void
complete(int n, MPI_Request *requests)
{
	MPI_Status room[2 * MOST_MESSAGES],
	    *statuses = draw(&me->own, 2) ? room : MPI_STATUSES_IGNORE;
	int way = draw(&me->own, 9);

	while (way < 6 && complete_some(way, n, requests, statuses))
		sched_yield();
	for (int i = 0; way >= 6 && i < n; i++)
		complete_one(way - 6, &requests[i], statuses);
}

static void
shuffle(int n, MPI_Request *requests, bool *persistent)
{
	for (int i = 1; i < n; i++) {
		int j = draw(&me->own, i + 1);
		MPI_Request request = requests[i];
		bool was = persistent[i];

		requests[i] = requests[j], persistent[i] = persistent[j];
		requests[j] = request, persistent[j] = was;
	}
}

static void
many_messages(void)
{
	int messages = 1 + draw(&me->shared, MOST_MESSAGES), from[MOST_MESSAGES], to[MOST_MESSAGES];
	MPI_Request requests[2 * MOST_MESSAGES];
	bool persistent[2 * MOST_MESSAGES];
	int n = 0;

	for (int i = 0; i < messages; i++) {
		from[i] = draw(&me->shared, size);
		if ((to[i] = draw(&me->shared, size)) == me->rank)
			post_receive(from[i], me->in[i], &requests[n], &persistent[n]), n++;
	}
	for (int i = 0; i < messages; i++)
		if (from[i] == me->rank)
			post_send(to[i], me->out[i], &requests[n], &persistent[n]), n++;
	shuffle(n, requests, persistent);
	complete(n, requests);
	for (int i = 0; i < n; i++)
		if (persistent[i])
			CALL(Request_free, &requests[i]);
	for (int i = 0; i < messages; i++)
		if (to[i] == me->rank)
			note_message(me->in[i]);
}

/* The second message is received by a blocking call before the first is waited for. */
static void
overtaking(void)
{
	int to = (me->rank + 1) % size, from = (me->rank + size - 1) % size, bytes;
	MPI_Request requests[3];
	MPI_Message message;
	MPI_Status status;

	CALL(Irecv, me->in[0], ROOM, MPI_CHAR, draw(&me->own, 2) ? from : MPI_ANY_SOURCE,
	     tag_of(from, me->rank), me->comm, &requests[2]);
	for (int i = 0; i < 2; i++)
		CALL(Isend, me->out[i], fill(me->out[i], to), MPI_CHAR, to, tag_of(me->rank, to),
		     me->comm, &requests[i]);
	if (draw(&me->own, 2)) {
		CALL(Mprobe, from, MPI_ANY_TAG, me->comm, &message, MPI_STATUS_IGNORE);
		SIZED(Mrecv, me->in[1], ROOM, MPI_CHAR, &message, &status);
	} else {
		CALL(Probe, from, MPI_ANY_TAG, me->comm, &status);
		SIZED(Recv, me->in[1], ROOM, MPI_CHAR, from, MPI_ANY_TAG, me->comm, &status);
	}
	MPI_Get_count(&status, MPI_CHAR, &bytes);
	complete(3, requests);
	note(bytes);
	note_message(me->in[0]);
	note_message(me->in[1]);
}

static void
exchange(void)
{
	int to = (me->rank + 1) % size, from = (me->rank + size - 1) % size, value = me->rank,
	    got = 0;

	SIZED(Sendrecv, &value, 1, MPI_INT, to, EXCHANGE_TAG, &got, 1, MPI_INT, from, EXCHANGE_TAG,
	      me->comm, MPI_STATUS_IGNORE);
	SIZED(Sendrecv_replace, &got, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, me->comm,
	      MPI_STATUS_IGNORE);
	note(got);
}

static void
cancelled_receive(void)
{
	MPI_Request request;
	MPI_Status status;
	int cancelled;

	CALL(Irecv, me->in[0], 1, MPI_INT, draw(&me->own, 2) ? 0 : MPI_ANY_SOURCE, UNSENT_TAG,
	     me->comm, &request);
	CALL(Cancel, &request);
	if (draw(&me->own, 2)) {
		complete(1, &request);
		return;
	}
	CALL(Wait, &request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	note(cancelled);
}

static void
collective(void)
{
	int root = draw(&me->shared, size), value = me->rank + 1, got[MOST_RANKS] = {0};
	MPI_Request request;

	switch (draw(&me->shared, 4)) {
	case 0:
		SIZED(Allreduce, &value, got, 1, MPI_INT, MPI_SUM, me->comm);
		break;
	case 1:
		SIZED(Gather, &value, 1, MPI_INT, got, 1, MPI_INT, root, me->comm);
		break;
	case 2:
		SIZED(Ibcast, &value, 1, MPI_INT, root, me->comm, &request);
		complete(1, &request);
		break;
	default:
		got[me->rank] = value;
		SIZED(Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 1, MPI_INT, me->comm,
		      &request);
		complete(1, &request);
	}
	note(value + got[0] + got[size - 1]);
}

/* The worker goes on in a new communicator, perhaps with its ranks reversed. */
static void
new_communicator(void)
{
	int way = draw(&me->shared, 3);
	MPI_Group group;
	MPI_Comm made;

	if (way == 0) {
		CALL(Comm_dup, me->comm, &made);
	} else if (way == 1 || threads > 1) {
		CALL(Comm_split, me->comm, 0, -me->rank, &made);
	} else {
		MPI_Comm_group(me->comm, &group);
		CALL(Comm_create_group, me->comm, group, UNSENT_TAG + 50, &made);
		MPI_Group_free(&group);
	}
	CALL(Comm_free, &me->comm);
	me->comm = made;
	MPI_Comm_rank(made, &me->rank);
}

static void
epochs(void)
{
	int to = (me->rank + 1) % size, from = (me->rank + size - 1) % size, *cell,
	    value = me->rank + 7;
	MPI_Group all, origin, target;
	MPI_Win window;

	CALL(Win_allocate, 64, sizeof(int), MPI_INFO_NULL, me->comm, &cell, &window);
	MPI_Comm_group(me->comm, &all);
	MPI_Group_incl(all, 1, &from, &origin);
	MPI_Group_incl(all, 1, &to, &target);
	CALL(Win_post, origin, 0, window);
	CALL(Win_start, target, 0, window);
	SIZED(Put, &value, 1, MPI_INT, to, 0, 1, MPI_INT, window);
	CALL(Win_complete, window);
	CALL(Win_wait, window);
	CALL(Barrier, me->comm);
	CALL(Win_lock, MPI_LOCK_SHARED, from, 0, window);
	SIZED(Get, &value, 1, MPI_INT, from, 0, 1, MPI_INT, window);
	CALL(Win_unlock, from, window);
	CALL(Win_free, &window);
	MPI_Group_free(&all);
	MPI_Group_free(&origin);
	MPI_Group_free(&target);
	note(value);
}

#if MPI_VERSION >= 4
static void
mpi_4(void)
{
	int to = (me->rank + 1) % size, from = (me->rank + size - 1) % size, out[2] = {me->rank, 5},
	    in[2];
	MPI_Request requests[2];

	CALL(Allreduce_init, out, in, 2, MPI_INT, MPI_MAX, me->comm, MPI_INFO_NULL, requests);
	for (int i = 0; i < 2; i++) {
		CALL(Start, requests);
		CALL(Wait, requests, MPI_STATUS_IGNORE);
	}
	CALL(Request_free, requests);
	note(in[0]);
	CALL(Psend_init, out, 2, 1, MPI_INT, to, PARTITIONED_TAG, me->comm, MPI_INFO_NULL,
	     &requests[0]);
	CALL(Precv_init, in, 2, 1, MPI_INT, from, PARTITIONED_TAG, me->comm, MPI_INFO_NULL,
	     &requests[1]);
	CALL(Startall, 2, requests);
	CALL(Pready_range, 0, 1, requests[0]);
	CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < 2; i++)
		CALL(Request_free, &requests[i]);
	note(in[0]);
}
#endif

/* Each rank makes another one, so a refused collective must not count. */
static void
bad_argument(void)
{
	MPI_Request request;
	int value = 0;

	switch (draw(&me->own, 6)) {
	case 0:
		note_error(CALL(Send, &value, 1, MPI_INT, size + 3, 0, me->comm));
		break;
	case 1:
		note_error(CALL(Isend, &value, -1, MPI_INT, 0, 0, me->comm, &request));
		break;
	case 2:
		note_error(
		    CALL(Recv, &value, 1, MPI_DATATYPE_NULL, 0, 0, me->comm, MPI_STATUS_IGNORE));
		break;
	case 3:
		note_error(CALL(Send, &value, 1, MPI_INT, 0, -7, me->comm));
		break;
	case 4:
		note_error(CALL(Barrier, MPI_COMM_NULL));
		break;
	default:
		note_error(CALL(Bcast, &value, 1, MPI_INT, size, me->comm));
	}
}

/*
 * Open MPI's MPI_Waitall returns at the first error, although a receive is still pending. With
 * threads it hangs instead, also without the probe.
 */
static void
truncation(void)
{
	int to = (me->rank + 1) % size, from = (me->rank + size - 1) % size, values[4] = {0},
	    got[2];
	MPI_Request send, requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
	MPI_Status statuses[2];

	CALL(Barrier, me->comm);
	CALL(Isend, values, 4, MPI_INT, to, ERROR_TAG, me->comm, &send);
	if (threads > 1 || draw(&me->own, 2)) {
		note_error(
		    CALL(Recv, got, 1, MPI_INT, from, ERROR_TAG, me->comm, MPI_STATUS_IGNORE));
	} else {
		CALL(Irecv, got, 1, MPI_INT, from, ERROR_TAG, me->comm, &requests[0]);
#ifdef OPEN_MPI
		CALL(Irecv, got + 1, 1, MPI_INT, from, UNSENT_TAG, me->comm, &requests[1]);
#endif
		note_error(
		    CALL(Waitall, 2, requests, draw(&me->own, 2) ? statuses : MPI_STATUSES_IGNORE));
		if (requests[1] != MPI_REQUEST_NULL) {
			CALL(Cancel, &requests[1]);
			CALL(Wait, &requests[1], MPI_STATUS_IGNORE);
		}
	}
	CALL(Wait, &send, MPI_STATUS_IGNORE);
}

/* The next call comes from deeper in the stack, below what is left of the abandoned one. */
static __attribute__((noinline)) void
call_from_below(void)
{
	volatile char untouched[20000];

	untouched[0] = 0;
	CALL(Barrier, me->comm);
	note(untouched[0]);
}

static void
jump_out(void)
{
	me->jumps = true;
	MPI_Comm_set_errhandler(me->comm, handler);
	if (!setjmp(me->handler_exit))
		CALL(Send, me->out, 1, MPI_INT, size + 3, 0, me->comm);
	me->jumps = false;
	MPI_Comm_set_errhandler(me->comm, usual_handler);
	call_from_below();
}

/* A wildcard of the next step must not take a message of one that uses other tags. */
static void
apart(void (*step)(void))
{
	CALL(Barrier, me->comm);
	step();
}

static void
step(void)
{
	int kind = draw(&me->shared, 20);

	if (kind < 7)
		many_messages();
	else if (kind < 9)
		overtaking();
	else if (kind < 10)
		apart(exchange);
	else if (kind < 11)
		cancelled_receive();
	else if (kind < 13)
		collective();
	else if (kind < 14)
		new_communicator();
	else if (kind < 15 && threads == 1 && !draw(&me->shared, 4))
		epochs();
#if MPI_VERSION >= 4
	else if (kind == 15 && threads == 1)
		apart(mpi_4);
#endif
	else if (kind == 16 && !legal)
		bad_argument();
	else if (kind == 17 && !legal)
		truncation();
	else if (kind == 18 && !legal && threads == 1 && !draw(&me->shared, 3))
		jump_out();
}

static void *
work(void *worker)
{
	me = worker;
	for (int i = 0; i < steps; i++)
		step();
	CALL(Barrier, me->comm);
	CALL(Comm_free, &me->comm);
	return NULL;
}

/* In MPICH 5.0, a call returns success once the program's own handler has seen its error. */
static void
handle_errors(void)
{
	int unused;

	MPI_Comm_create_errhandler(on_error, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
	me = workers;
	usual_handler = MPI_Comm_size(MPI_COMM_NULL, &unused) ? handler : MPI_ERRORS_RETURN;
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, usual_handler);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, usual_handler);
}

static FILE *
create(const char *stem, int rank)
{
	char name[32];

	snprintf(name, sizeof(name), "%s.%d", stem, rank);
	return fopen(name, "w");
}

static void
report(int rank)
{
	FILE *result = create("result", rank), *calls = create("calls", rank);

	for (const struct worker *worker = workers; worker < workers + threads; worker++) {
		fprintf(result, "%016lx %d errors\n", (unsigned long)worker->digest,
		        worker->errors);
		for (int i = 0; worker->names[i]; i++)
			fprintf(calls, "%d %s %ld\n", rank, worker->names[i], worker->counts[i]);
	}
	fclose(result);
	fclose(calls);
}

int
main(int argc, char **argv)
{
	static char buffer[200 * ROOM];
	pthread_t ids[MOST_THREADS];
	int provided, rank;

	if (argc < 4)
		return 2;
	steps = atoi(argv[2]);
	threads = atoi(argv[3]);
	legal = argc > 4;
	MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
	                &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Buffer_attach(buffer, sizeof(buffer));
	handle_errors();
	for (me = workers; me < workers + threads; me++) {
		me->shared = (uint64_t)atoi(argv[1]) * MOST_THREADS + (uint64_t)(me - workers);
		me->own = me->shared * 977 + (uint64_t)rank + 1;
		me->rank = rank;
		CALL(Comm_dup, MPI_COMM_WORLD, &me->comm);
	}
	for (int i = 1; i < threads; i++)
		pthread_create(&ids[i], NULL, work, &workers[i]);
	work(workers);
	for (int i = 1; i < threads; i++)
		pthread_join(ids[i], NULL);
	report(rank);
	return MPI_Finalize();
}
