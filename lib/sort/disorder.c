/* Detects extreme disorder from a sample of start times, and warns of it. */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/hashtable.h"
#include "sort/disorder.h"

enum { KEPT = 192, FIRST_ROOM = 6 };

struct rp_disorder {
	struct rp_table *threads;
	RP_ARRAY(struct rp_id) extreme;
	struct rp_arena rank_sets;
	struct rp_buf key;
	size_t ring_bytes;
};

struct rp_disorder *
rp_disorder_create(void)
{
	struct rp_disorder *disorder = rp_alloc(1, sizeof(*disorder));

	disorder->threads = rp_table_create(sizeof(struct rp_thread_disorder));
	return disorder;
}

void
rp_disorder_destroy(struct rp_disorder *disorder)
{
	for (size_t i = 0; i < rp_table_count(disorder->threads); i++)
		free(((struct rp_thread_disorder *)rp_table_at(disorder->threads, i))->latest);
	rp_table_destroy(disorder->threads);
	rp_arena_free(&disorder->rank_sets);
	rp_buf_free(&disorder->key);
	free(disorder->extreme.v);
	free(disorder);
}

size_t
rp_disorder_bytes(const struct rp_disorder *disorder)
{
	return rp_table_bytes(disorder->threads) + disorder->ring_bytes;
}

struct rp_thread_disorder *
rp_disorder_thread(struct rp_disorder *disorder, const struct rp_id *id, bool of_samples)
{
	struct rp_id identity = rp_id_identity(id);
	struct rp_thread_disorder *thread;
	bool fresh;

	disorder->key.n = 0;
	rp_id_format(&disorder->key, &identity);
	rp_buf_adds(&disorder->key, of_samples ? " " : "");
	thread = rp_table_put(disorder->threads, rp_buf_str(&disorder->key), &fresh);
	if (fresh) /* The first sample comes last in its stride, so short threads need no ring. */
		*thread = (struct rp_thread_disorder){.threshold = INT64_MIN,
		                                      .skip = RP_DISORDER_STRIDE - 1,
		                                      .sampled = RP_DISORDER_STRIDE - 1};
	return thread;
}

static void
make_room(struct rp_disorder *disorder, struct rp_thread_disorder *thread)
{
	uint32_t at = thread->samples, steps = at / FIRST_ROOM;

	if (at % FIRST_ROOM == 0 && (steps & (steps - 1)) == 0) {
		size_t room = at ? 2 * (size_t)at : FIRST_ROOM;

		thread->latest = rp_resize(thread->latest, room, sizeof(int64_t));
		disorder->ring_bytes += (room - at) * sizeof(int64_t);
	}
}

/* Puts START among the COUNT that are kept. Mostly it is the latest, and nothing moves. */
static void
keep_start(struct rp_thread_disorder *thread, size_t count, int64_t start)
{
	int64_t *ring = thread->latest;
	size_t at = thread->first + count;

	for (; at > thread->first && ring[(at - 1) % KEPT] > start; at--)
		ring[at % KEPT] = ring[(at - 1) % KEPT];
	ring[at % KEPT] = start;
}

void
rp_disorder_sample(struct rp_disorder *disorder, struct rp_thread_disorder *thread, int64_t start)
{
	/* A fixed place in each stride could fall in step with a pattern in the trace. */
	uint8_t place = (uint8_t)(rp_mix(thread->samples, 0) % RP_DISORDER_STRIDE);

	thread->skip = (uint8_t)(RP_DISORDER_STRIDE - 1 - thread->sampled + place);
	thread->sampled = place;
	if (thread->extreme)
		return;
	if (thread->samples < KEPT) {
		make_room(disorder, thread);
		keep_start(thread, thread->samples, start);
	} else if (start > thread->threshold) {
		thread->first = (uint8_t)((thread->first + 1) % KEPT);
		keep_start(thread, KEPT - 1, start);
	}
	if (++thread->samples >= KEPT)
		thread->threshold = thread->latest[thread->first];
}

void
rp_disorder_flag(struct rp_disorder *disorder, struct rp_thread_disorder *thread,
                 const struct rp_id *id)
{
	struct rp_id *copy = RP_PUSH(disorder->extreme);

	*copy = *id;
	copy->ranks = rp_arena_copy(&disorder->rank_sets, id->ranks);
	thread->extreme = true;
	thread->threshold = INT64_MIN;
}

static int
compare_ids(const void *a, const void *b, void *unused)
{
	(void)unused;
	return rp_id_compare(a, b);
}

void
rp_disorder_report(struct rp_disorder *disorder)
{
	struct rp_buf *text = &disorder->key;

	if (!disorder->extreme.n)
		return;
	rp_say(RP_NORMAL,
	       "WARNING: Traces are extremely disordered and were sorted to compensate.");
	rp_say(RP_NORMAL,
	       "         trace-sort -vv lists them; TROUBLESHOOTING in rankpipe(7) explains.");
	rp_sort(disorder->extreme.v, disorder->extreme.n, sizeof(struct rp_id), compare_ids, NULL);
	for (size_t i = 0; i < disorder->extreme.n; i++) {
		if (i > 0 &&
		    rp_id_compare(&disorder->extreme.v[i - 1], &disorder->extreme.v[i]) == 0)
			continue;
		text->n = 0;
		rp_id_describe(text, &disorder->extreme.v[i]);
		rp_say(RP_DETAILED, "INFO: Trace containing significant disorder: %s",
		       rp_buf_cstr(text));
	}
}
