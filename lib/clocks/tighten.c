/* How far a clock can be set back is its distance in the graph of the shortest transfer times. */
#include "clocks/tighten.h"
#include "base/hashtable.h"
#include "base/heap.h"

/* A transfer of up to this many nanoseconds is taken to be real. */
enum { USUAL_TRANSFER = 20000 };

struct link {
	struct clock *to;
	uint64_t shortest;
	struct link *next;
};

struct clock {
	struct link *links;
	double waiting;
	bool is_done;
};

struct graph {
	rp_clock_maps *maps;
	struct clock *clocks;
	struct rp_table *links;
};

static uint32_t
number_of(const struct graph *self, const struct rp_message_end *end)
{
	return (uint32_t)(rp_clock_map_find(self->maps, end->rank) - self->maps->v);
}

static rp_sum
common_time(const struct graph *self, const struct rp_message_end *end, int64_t time)
{
	return rp_clock_map_apply(&self->maps->v[number_of(self, end)], time);
}

static void
add_link(struct graph *self, const struct rp_message_end *from, const struct rp_message_end *to,
         rp_sum transfer)
{
	const uint32_t key[] = {number_of(self, from), number_of(self, to)};
	bool fresh;
	struct link *link = rp_table_put(self->links, RP_KEY(key), &fresh);

	if (fresh) {
		*link = (struct link){&self->clocks[key[1]], INT64_MAX, self->clocks[key[0]].links};
		self->clocks[key[0]].links = link;
	}
	link->shortest = (uint64_t)RP_MIN(transfer > USUAL_TRANSFER ? transfer : 0, link->shortest);
}

static double
length_of(const struct rp_message_end *end)
{
	return (double)end->end - (double)end->start;
}

static void
add_message(void *context, const struct rp_message_end *send, const struct rp_message_end *receive)
{
	struct graph *self = context;

	if (!send || !receive)
		return;
	self->clocks[number_of(self, receive)].waiting += length_of(receive);
	add_link(self, send, receive,
	         common_time(self, receive, receive->end) - common_time(self, send, send->start));
}

/* All links go through the first exit, on the clock of the source with the shortest call. */
static void
add_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	struct graph *self = context;
	const struct rp_message_end *call, *hub = NULL, *first = NULL;
	rp_sum first_exit = 0;

	for (call = calls; call < calls + count; call++) {
		if (call->is_source && (!hub || length_of(call) < length_of(hub)))
			hub = call;
		if (call->is_sink && (!first || common_time(self, call, call->end) < first_exit)) {
			first = call;
			first_exit = common_time(self, call, call->end);
		}
	}
	if (!hub || !first)
		return;
	if (!hub->is_sink) /* It has a root, which is the only source or the only sink. */
		hub = hub->is_root ? hub : first;
	if (!hub->is_sink)
		first_exit = common_time(self, hub, hub->start);
	for (call = calls; call < calls + count; call++) {
		if (call->is_source)
			add_link(self, call, hub,
			         first_exit - common_time(self, call, call->start));
		if (call->is_sink)
			add_link(self, hub, call, common_time(self, call, call->end) - first_exit);
		self->clocks[number_of(self, call)].waiting += length_of(call);
	}
}

static bool
comes_first(const void *a, const void *b, const void *unused)
{
	(void)unused;
	return a < b;
}

static void
set_clocks_back(struct graph *self, struct clock *start)
{
	rp_heap heap = {0};

	rp_heap_push(&heap, (struct rp_heap_entry){0, start}, comes_first, NULL);
	while (heap.n) {
		struct clock *clock = heap.v->item;
		uint64_t distance = heap.v->key;
		struct rp_clock_map *map = &self->maps->v[clock - self->clocks];

		rp_heap_pop(&heap, comes_first, NULL);
		if (clock->is_done)
			continue;
		clock->is_done = true;
		map->shift -= distance;
		if (map->error >= 0)
			map->error = rp_end_of(map->error, (int64_t)distance);
		for (const struct link *link = clock->links; link; link = link->next)
			if (!link->to->is_done)
				rp_heap_push(
				    &heap,
				    (struct rp_heap_entry){
				        RP_MIN(distance + link->shortest, INT64_MAX), link->to},
				    comes_first, NULL);
	}
	free(heap.v);
}

bool
rp_tighten_clocks(rp_clock_maps *maps, struct rp_matcher *matcher)
{
	struct graph self = {maps, rp_alloc(maps->n, sizeof(struct clock)),
	                     rp_table_create(sizeof(struct link))};
	bool ok = rp_matcher_visit(matcher,
	                           &(struct rp_match_visitor){add_message, add_collective, &self});
	struct clock *busiest = NULL;

	for (struct clock *clock = self.clocks; clock < self.clocks + maps->n; clock++)
		if (clock->links && (!busiest || clock->waiting < busiest->waiting))
			busiest = clock;
	if (ok && busiest)
		set_clocks_back(&self, busiest);
	rp_table_destroy(self.links);
	free(self.clocks);
	return ok;
}
