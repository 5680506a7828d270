#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/table.h"
#include "sort/disorder.h"

enum { KEPT = 192, FIRST_ROOM = 6 };

struct rp_disorder {
	struct rp_table *threads;
	RP_ARRAY(struct rp_id) extreme;
	struct rp_arena rank_sets;
	struct rp_buf key;
	size_t heap_bytes;
};

struct rp_disorder *
rp_disorder_create(void)
{
	struct rp_disorder *disorder = rp_alloc(1, sizeof(*disorder));

	disorder->threads = rp_table_create(sizeof(struct rp_lateness));
	return disorder;
}

void
rp_disorder_destroy(struct rp_disorder *disorder)
{
	for (size_t i = 0; i < rp_table_count(disorder->threads); i++)
		free(((struct rp_lateness *)rp_table_at(disorder->threads, i))->latest);
	rp_table_destroy(disorder->threads);
	rp_arena_free(&disorder->rank_sets);
	rp_buf_free(&disorder->key);
	free(disorder->extreme.v);
	free(disorder);
}

size_t
rp_disorder_bytes(const struct rp_disorder *disorder)
{
	return rp_table_bytes(disorder->threads) + disorder->heap_bytes;
}

struct rp_lateness *
rp_disorder_thread(struct rp_disorder *disorder, const struct rp_id *id)
{
	struct rp_id identity = rp_id_identity(id);
	struct rp_lateness *thread;
	bool fresh;

	disorder->key.n = 0;
	rp_id_format(&disorder->key, &identity);
	thread = rp_table_put(disorder->threads, rp_buf_str(&disorder->key), &fresh);
	if (fresh) /* The first draw comes last in its stride, so short threads need no heap. */
		*thread = (struct rp_lateness){.bar = INT64_MIN,
		                               .skip = RP_DISORDER_STRIDE - 1,
		                               .drawn = RP_DISORDER_STRIDE - 1};
	return thread;
}

static void
add_start(struct rp_disorder *disorder, struct rp_lateness *thread, int64_t start)
{
	uint32_t at = thread->draws, steps = at / FIRST_ROOM;

	if (at % FIRST_ROOM == 0 && (steps & (steps - 1)) == 0) {
		size_t room = at ? 2 * (size_t)at : FIRST_ROOM;

		thread->latest = rp_resize(thread->latest, room, sizeof(int64_t));
		disorder->heap_bytes += (room - at) * sizeof(int64_t);
	}
	for (; at > 0 && thread->latest[(at - 1) / 2] > start; at = (at - 1) / 2)
		thread->latest[at] = thread->latest[(at - 1) / 2];
	thread->latest[at] = start;
}

static void
replace_earliest(int64_t *heap, int64_t start)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < KEPT; at = child) {
		child += child + 1 < KEPT && heap[child + 1] < heap[child];
		if (heap[child] >= start)
			break;
		heap[at] = heap[child];
	}
	heap[at] = start;
}

void
rp_disorder_draw(struct rp_disorder *disorder, struct rp_lateness *thread, int64_t start)
{
	/* A fixed place in each stride could fall in step with a pattern in the trace. */
	uint8_t place = (uint8_t)(rp_mix(thread->draws, 0) % RP_DISORDER_STRIDE);

	thread->skip = (uint8_t)(RP_DISORDER_STRIDE - 1 - thread->drawn + place);
	thread->drawn = place;
	if (thread->extreme)
		return;
	if (thread->draws < KEPT)
		add_start(disorder, thread, start);
	else if (start > thread->latest[0])
		replace_earliest(thread->latest, start);
	if (++thread->draws >= KEPT)
		thread->bar = thread->latest[0];
}

void
rp_disorder_flag(struct rp_disorder *disorder, struct rp_lateness *thread, const struct rp_id *id)
{
	struct rp_id *copy = RP_PUSH(disorder->extreme);

	*copy = *id;
	copy->ranks = rp_arena_copy(&disorder->rank_sets, id->ranks);
	thread->extreme = true;
	thread->bar = INT64_MIN;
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
		text->n = 0;
		rp_id_describe(text, &disorder->extreme.v[i]);
		rp_say(RP_DETAILED, "INFO: Trace containing significant disorder: %s",
		       rp_buf_cstr(text));
	}
}
