/* Chooses the threads that a timeline shows. */
#include <math.h>

#include "base/hashtable.h"
#include "calltree/frame_names.h"
#include "plot/binning.h"
#include "plot/timeline_rows.h"
#include "profile/per_thread.h"

/* A helper thread is idle if all but a hundredth of its time is in a runtime's waiting loop. */
enum { IDLE_RATIO = 100 };

/* In standard deviations: more than noise gives, and less than one odd thread of 1,024 has. */
enum { EDGE_ODDNESS = 5 };

/* Of odd lines that are within one part in so many of all, only the oddest is pointed out. */
enum { NEIGHBOURHOOD = 16 };

/* As shares of the trace: a difference that makes no thread odd, and a lead that does in a crowd.
 */
#define NEGLIGIBLE 0.001
#define FAR_AHEAD 0.02
enum { CROWD = 100 };

struct moments {
	double sum, squares;
	double most, next; /* the two largest */
	size_t holders;
};

/* Main threads are compared with main threads, and the rest with the rest. */
struct peers {
	struct moments *by_node;
	RP_ARRAY(uint32_t) common; /* the nodes that most have, so that it is odd to lack one */
	size_t count;
};

enum idleness { UNASKED, WORKS, IDLES };

struct chooser {
	const struct rp_profile *profile;
	RP_ARRAY(const struct rp_thread *) shown;
	struct peers peers[2];
	struct rp_totals totals; /* of one thread; `self` is the sum of its records */
	uint8_t *idleness;       /* by node */
	struct rp_buf path, tidy;
	double length; /* of the trace */
};

static bool
is_main(const struct rp_thread *thread)
{
	struct rp_id main = {0};

	rp_id_set(&main, RP_THREAD, 0);
	return rp_id_compare_threads(&thread->id, &main) <= 0;
}

/* Returns whether the thread has spans or samples. */
static bool
add_up(struct chooser *self, const struct rp_thread *thread)
{
	const struct rp_cell *cells = self->profile->cells.v + thread->first_cell;

	rp_totals_clear(&self->totals);
	for (const struct rp_cell *cell = cells; cell < cells + thread->cells; cell++)
		if (cell->key.metric == RP_TIME &&
		    (cell->key.kind == RP_SPAN || cell->key.kind == RP_SAMPLE))
			rp_totals_put(&self->totals, self->profile->paths, cell->key.node)->self +=
			    cell->amount;
	for (size_t i = 0; i < thread->logged.n; i++)
		rp_totals_put(&self->totals, self->profile->paths, thread->logged.v[i].key.node)
		    ->self += thread->logged.v[i].amount;
	return self->totals.n > 0;
}

static bool
idles(struct chooser *self, uint32_t node)
{
	if (self->idleness[node] == UNASKED) {
		rp_stack_tidy(&self->tidy, rp_tree_path(self->profile->paths, node, &self->path));
		self->idleness[node] =
		    self->tidy.n && rp_stack_is_idle(rp_buf_str(&self->tidy)) ? IDLES : WORKS;
	}
	return self->idleness[node] == IDLES;
}

static bool
is_idle(struct chooser *self, const struct rp_thread *thread)
{
	bool is_helper = !is_main(thread);
	rp_sum busy = 0, waiting = 0;

	if (self->totals.n == 1)
		return true;
	for (size_t i = 1; is_helper && i < self->totals.n; i++) {
		uint32_t node = self->totals.v[i].node;
		rp_sum amount = self->totals.v[i].self;

		if (amount)
			*(idles(self, node) ? &waiting : &busy) += amount;
	}
	return waiting && busy <= waiting / IDLE_RATIO;
}

static void
add_moment(struct moments *moments, double amount)
{
	moments->sum += amount;
	moments->squares += amount * amount;
	moments->next = fmax(moments->next, fmin(moments->most, amount));
	moments->most = fmax(moments->most, amount);
	moments->holders++;
}

static void
enlist(struct chooser *self, struct rp_lines *lines, const struct rp_thread *thread)
{
	struct peers *peers = &self->peers[is_main(thread)];

	*RP_PUSH(self->shown) = thread;
	peers->count++;
	for (size_t i = 0; i < self->totals.n; i++) {
		uint32_t node = self->totals.v[i].node;
		double amount = (double)self->totals.v[i].self;

		add_moment(&peers->by_node[node], amount);
		lines->holders[node]++;
	}
}

/* Other odd threads widen the deviation, so one that leads all by far gets the most there can be.
 */
static double
deviations(const struct chooser *self, const struct peers *peers, uint32_t node)
{
	const struct moments *moments = &peers->by_node[node];
	const struct rp_total *own = rp_totals_find(&self->totals, node);
	double amount = own ? (double)own->self : 0, count = (double)peers->count,
	       mean = moments->sum / count, variance = moments->squares / count - mean * mean;

	if (peers->count >= CROWD && amount - moments->next > FAR_AHEAD * self->length)
		return sqrt(count);
	return fabs(amount - mean) / (sqrt(fmax(variance, 0)) + NEGLIGIBLE * self->length);
}

/* How far the thread is from its peers, in the path where it is farthest. */
static double
oddness_of(struct chooser *self, const struct rp_thread *thread)
{
	const struct peers *peers = &self->peers[is_main(thread)];
	double most = 0;

	add_up(self, thread);
	for (size_t i = 0; i < self->totals.n; i++)
		most = fmax(most, deviations(self, peers, self->totals.v[i].node));
	for (size_t i = 0; i < peers->common.n; i++)
		if (!rp_totals_find(&self->totals, peers->common.v[i]))
			most = fmax(most, deviations(self, peers, peers->common.v[i]));
	return most;
}

static const struct rp_thread *
thread_at(struct chooser *self, const struct rp_trace_edge *edge)
{
	struct rp_id id = {0};

	if (!rp_str_is(rp_buf_str(&edge->id), "-"))
		rp_id_parse(&id, rp_buf_str(&edge->id));
	return rp_thread_index_get(self->profile->thread_index, &id);
}

/* Totals do not tell a thread that is early or late, so the trace's first and last count as odd. */
static void
deal(struct chooser *self, struct rp_lines *lines, const struct rp_extent *extent)
{
	const struct rp_thread *earliest = thread_at(self, &extent->first),
	                       *latest = thread_at(self, &extent->last);

	for (size_t i = 0; i < self->shown.n; i++) {
		const struct rp_thread *thread = self->shown.v[i];
		double oddness = oddness_of(self, thread);
		struct rp_line *line;

		if (thread == earliest || thread == latest)
			oddness = fmax(oddness, EDGE_ODDNESS);
		if (i % lines->per_line == 0)
			*RP_PUSH(lines->all) = (struct rp_line){.first = thread, .oddness = -1};
		line = &lines->all.v[lines->all.n - 1];
		line->last = thread;
		if (oddness > line->oddness) {
			line->thread = thread;
			line->oddness = oddness;
		}
		lines->line_of[rp_table_index(thread)] = (uint32_t)lines->all.n - 1;
	}
}

static bool
is_near_odd(const struct rp_lines *lines, uint32_t line)
{
	for (uint32_t i = 0; i < lines->odd_count; i++)
		if ((size_t)abs((int)line - (int)lines->odd[i]) <= lines->all.n / NEIGHBOURHOOD)
			return true;
	return false;
}

static void
find_odd(struct rp_lines *lines)
{
	while (lines->odd_count < RP_MOST_ODD_LINES) {
		double most = EDGE_ODDNESS;
		uint32_t oddest = RP_NO_LINE;

		for (uint32_t i = 0; i < lines->all.n; i++)
			if (lines->all.v[i].oddness > most && !is_near_odd(lines, i)) {
				most = lines->all.v[i].oddness;
				oddest = i;
			}
		if (oddest == RP_NO_LINE)
			return;
		lines->odd[lines->odd_count++] = oddest;
	}
}

static void
survey_threads(struct chooser *self, struct rp_lines *lines, bool with_idle)
{
	for (size_t i = 0; i < self->profile->threads.n; i++) {
		const struct rp_thread *thread = self->profile->threads.v[i];

		lines->line_of[rp_table_index(thread)] = RP_NO_LINE;
		if (!add_up(self, thread))
			continue;
		if (with_idle || !is_idle(self, thread)) {
			enlist(self, lines, thread);
		} else {
			lines->idle += (size_t)rp_rankset_count(&thread->ranks);
			rp_rankset_add_set(&lines->idle_ranks, &thread->ranks);
		}
	}
	rp_rankset_tidy(&lines->idle_ranks);
	for (struct peers *peers = self->peers; peers < self->peers + 2; peers++)
		for (uint32_t node = 0; node < rp_tree_size(self->profile->paths); node++)
			if (2 * peers->by_node[node].holders > peers->count)
				*RP_PUSH(peers->common) = node;
}

void
rp_lines_choose(struct rp_lines *lines, const struct rp_profile *profile,
                const struct rp_extent *extent, size_t most, bool with_idle)
{
	uint32_t nodes = rp_tree_size(profile->paths);
	struct chooser self = {.profile = profile,
	                       .peers = {{.by_node = rp_alloc(nodes, sizeof(struct moments))},
	                                 {.by_node = rp_alloc(nodes, sizeof(struct moments))}},
	                       .idleness = rp_alloc(nodes, sizeof(uint8_t)),
	                       .length =
	                           1 + (double)((rp_sum)extent->last.time - extent->first.time)};

	*lines = (struct rp_lines){.line_of = rp_alloc(profile->threads.n, sizeof(uint32_t)),
	                           .holders = rp_alloc(nodes, sizeof(uint32_t))};
	survey_threads(&self, lines, with_idle);
	lines->threads = self.shown.n;
	lines->per_line = (size_t)rp_bin_size((int64_t)self.shown.n, (int64_t)most);
	deal(&self, lines, extent);
	find_odd(lines);
	for (int i = 0; i < 2; i++) {
		free(self.peers[i].by_node);
		free(self.peers[i].common.v);
	}
	free(self.shown.v);
	free(self.idleness);
	rp_totals_free(&self.totals);
	rp_buf_free(&self.path);
	rp_buf_free(&self.tidy);
}

void
rp_lines_free(struct rp_lines *lines)
{
	free(lines->all.v);
	free(lines->line_of);
	free(lines->holders);
	rp_rankset_free(&lines->idle_ranks);
}
