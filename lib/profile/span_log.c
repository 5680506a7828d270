/* Adds a worker's log to the sums of its thread, which all workers share. */
#include <pthread.h>

#include "profile/span_log.h"

enum { FIRST_ROOM = 4, LEAST_FULL_ROOM = 256, LOCKS = 64 };

__extension__ static pthread_mutex_t locks[] = {[0 ... LOCKS - 1] = PTHREAD_MUTEX_INITIALIZER};

void
rp_span_logs_allow(struct rp_span_logs *logs, struct rp_thread *thread, bool is_sample)
{
	uint32_t number = rp_table_index(thread);

	while (logs->by_thread.n <= number)
		*RP_PUSH(logs->by_thread) = (struct rp_span_log){0};
	logs->by_thread.v[number].thread = thread;
	logs->by_thread.v[number].takes[is_sample] = true;
}

static inline uint32_t *
cell_number(struct rp_span_logs *logs, size_t key)
{
	if (key >= logs->keys) {
		size_t keys = 2 * key + 2;

		logs->cell_numbers = rp_resize(logs->cell_numbers, keys, sizeof(uint32_t));
		memset(logs->cell_numbers + logs->keys, 0, (keys - logs->keys) * sizeof(uint32_t));
		logs->keys = keys;
	}
	return &logs->cell_numbers[key];
}

static inline size_t
key_of(const struct rp_cell *cell)
{
	return 2 * (size_t)cell->key.node + (cell->key.kind == RP_SAMPLE);
}

static inline void
add_cost(struct rp_span_logs *logs, rp_cells *sums, struct rp_logged_cost cost)
{
	uint32_t *number = cell_number(logs, cost.key);
	struct rp_cell *cell;

	if (!*number || (sums->v[*number - 1].amount | sums->v[*number - 1].bytes) > INT64_MAX) {
		*RP_PUSH(*sums) = (struct rp_cell){{.node = cost.key / 2,
		                                    .metric = RP_TIME,
		                                    .kind = cost.key % 2 ? RP_SAMPLE : RP_SPAN,
		                                    .has_rare_counts = cost.key % 2},
		                                   .block = UINT32_MAX};
		*number = (uint32_t)sums->n;
	}
	cell = &sums->v[*number - 1];
	cell->amount += cost.amount;
	cell->calls++;
	cell->bytes += cost.bytes;
}

/* Empties the log, and returns the number of the thread's sums. */
static size_t
add_log(struct rp_span_logs *logs, struct rp_span_log *log)
{
	pthread_mutex_t *lock = &locks[rp_table_index(log->thread) % LOCKS];
	rp_cells sums;

	pthread_mutex_lock(lock);
	sums = log->thread->logged;
	for (size_t i = 0; i < sums.n; i++)
		*cell_number(logs, key_of(&sums.v[i])) = (uint32_t)i + 1;
	for (const struct rp_logged_cost *cost = log->start; cost < log->next; cost++)
		add_cost(logs, &sums, *cost);
	for (size_t i = 0; i < sums.n; i++)
		logs->cell_numbers[key_of(&sums.v[i])] = 0;
	log->thread->logged = sums;
	pthread_mutex_unlock(lock);
	log->next = log->start;
	return sums.n;
}

void
rp_span_log_make_room(struct rp_span_logs *logs, struct rp_span_log *log)
{
	size_t room = (size_t)(log->end - log->start), used;

	if (room >= LEAST_FULL_ROOM && room >= add_log(logs, log))
		return;
	used = (size_t)(log->next - log->start);
	room = room ? 4 * room : FIRST_ROOM;
	log->start = rp_resize(log->start, room, sizeof(*log->start));
	log->next = log->start + used;
	log->end = log->start + room;
}

void
rp_span_logs_finish(struct rp_span_logs *logs)
{
	for (size_t i = 0; i < logs->by_thread.n; i++) {
		struct rp_span_log *log = &logs->by_thread.v[i];

		if (log->next != log->start)
			add_log(logs, log);
		free(log->start);
		free(log->watch.last);
	}
	free(logs->by_thread.v);
	free(logs->cell_numbers);
}
