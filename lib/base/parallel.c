/* Starts threads, and runs tasks on them. */
#include <sched.h>
#include <stdatomic.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/parallel.h"

enum { USEFUL_THREADS = 16, YIELDS_BEFORE_SLEEP = 200 };

struct job {
	void (*run)(void *context, size_t task, int worker);
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_int workers;
};

int
rp_default_threads(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
		return USEFUL_THREADS; /* There are more than a cpu_set_t holds. */
	return RP_MIN(CPU_COUNT(&cores), USEFUL_THREADS);
}

void
rp_thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
	int error = pthread_create(thread, NULL, body, argument);

	if (error) {
		rp_diag_divert(NULL);
		rp_error("cannot start a thread: %s", strerror(error));
		exit(RP_EXIT_TROUBLE);
	}
}

void
rp_turn_await(struct rp_turns *turns, uint64_t turn)
{
	/* Most waits are shorter than the time it takes to sleep and be woken. */
	for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
		if (turns->now == turn)
			return;
		sched_yield();
	}
	pthread_mutex_lock(&turns->lock);
	while (turns->now != turn)
		pthread_cond_wait(&turns->moved, &turns->lock);
	pthread_mutex_unlock(&turns->lock);
}

void
rp_turn_end(struct rp_turns *turns)
{
	pthread_mutex_lock(&turns->lock);
	turns->now++;
	pthread_cond_broadcast(&turns->moved);
	pthread_mutex_unlock(&turns->lock);
}

static void *
work(void *argument)
{
	struct job *job = argument;
	int worker = job->workers++;

	for (size_t task; (task = job->next++) < job->count;)
		job->run(job->context, task, worker);
	return NULL;
}

void
rp_parallel_for(int threads, size_t count, void (*run)(void *context, size_t task, int worker),
                void *context)
{
	struct job job = {.run = run, .context = context, .count = count};
	pthread_t helpers[RP_MAX_THREADS];
	size_t started = 0;

	while (started + 1 < RP_MIN((size_t)threads, count) &&
	       pthread_create(&helpers[started], NULL, work, &job) == 0)
		started++;
	work(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
