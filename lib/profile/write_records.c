/* Writes a profile as prof records, or as the stat and peak records of a reduced one. */
#include <rankpipe/diag.h>

#include "base/itoa.h"
#include "profile/per_thread.h"
#include "profile/write_records.h"

enum {
	KEPT_PATH_BYTES = 16 << 20,
	COUNTS_ROOM = 6 * (RP_DIGITS_ROOM + 10),
	LINES_AT_ONCE = 16 << 10
};

struct printer {
	struct rp_writer *out;
	const struct rp_profile *profile;
	struct rp_step *walk;
	uint32_t *position; /* of each node in the walk */
	RP_ARRAY(uint32_t) nodes;
	struct rp_str *paths; /* by node, as far as there was room */
	struct rp_arena arena;
	struct rp_buf head, path, attrs, lines;
};

static int
by_position(const void *a, const void *b, void *context)
{
	const uint32_t *position = context;

	return RP_COMPARE(position[*(const uint32_t *)a], position[*(const uint32_t *)b]);
}

/* Most paths are written once for each thread. */
static struct rp_str
path_of(struct printer *self, uint32_t node)
{
	struct rp_str path = self->paths[node];

	if (path.p)
		return path;
	path =
	    node == RP_ROOT ? RP_STR("-") : rp_tree_path(self->profile->paths, node, &self->path);
	if (self->arena.bytes < KEPT_PATH_BYTES)
		self->paths[node] = rp_arena_copy(&self->arena, path);
	return path;
}

/* Puts an attr and a space, unless COUNT is 0. */
static inline char *
put_count(char *to, struct rp_str key, uint64_t count)
{
	if (!count)
		return to;
	to = rp_put_digits(mempcpy(to, key.p, key.n), count);
	*to = ' ';
	return to + 1;
}

static bool
write_prof(struct printer *self, const struct rp_total *own)
{
	struct rp_str path = path_of(self, own->node);
	char *start, *attrs, *to;

	if ((own->self | own->calls | own->bytes | own->sent | own->samples) > INT64_MAX)
		return rp_error("the sum for %.*s is out of range: it must fit 64 bits",
		                RP_FMT(rp_str_head(path, 200)));
	start = rp_buf_room(&self->lines, self->head.n + path.n + self->attrs.n + COUNTS_ROOM);
	to = rp_put_digits(mempcpy(start, self->head.p, self->head.n), (uint64_t)own->self);
	*to++ = '\t';
	to = mempcpy(to, path.p, path.n);
	*to++ = '\t';
	attrs = to;
	if (self->attrs.n)
		to = mempcpy(to, self->attrs.p, self->attrs.n);
	to = put_count(to, RP_STR("calls="), (uint64_t)own->calls);
	to = put_count(to, RP_STR("bytes="), (uint64_t)own->bytes);
	to = put_count(to, RP_STR("sent="), own->sent);
	to = put_count(to, RP_STR("samples="), own->samples);
	to = put_count(to, RP_STR("open="), own->open);
	if (to == attrs)
		to = mempcpy(to, "- ", 2);
	to[-1] = '\n';
	if (to - start > RP_MAX_LINE + 1)
		return rp_error("a record would be longer than the limit of 16 MiB");
	self->lines.n += (size_t)(to - start);
	return self->lines.n < LINES_AT_ONCE || rp_write_buf(self->out, &self->lines);
}

/* Prepares what all records of the thread have in common. */
static void
start_thread(struct printer *self, const struct rp_thread_totals *thread)
{
	struct rp_id id = thread->thread->id;

	if (rp_rankset_compare(thread->ranks, &thread->thread->ranks))
		rp_id_set_ranks(&id, thread->ranks, &self->path);
	self->head.n = self->attrs.n = 0;
	rp_buf_adds(&self->head, "prof\t");
	rp_id_format(&self->head, &id);
	rp_buf_adds(&self->head, "\t-\t");
	rp_profile_add_metric_attrs(&self->attrs, self->profile, thread->metric);
	rp_buf_adds(&self->attrs, self->attrs.n ? " " : "");
}

static void
order_nodes(struct printer *self, const struct rp_totals *totals)
{
	uint32_t size = rp_tree_size(self->profile->paths);

	self->nodes.n = 0;
	if (totals->n < size / 32) {
		for (size_t i = 0; i < totals->n; i++)
			*RP_PUSH(self->nodes) = totals->v[i].node;
		rp_sort(self->nodes.v, self->nodes.n, sizeof(uint32_t), by_position,
		        self->position);
	} else {
		for (uint32_t i = 0; i < size; i++)
			if (rp_totals_find(totals, self->walk[i].node))
				*RP_PUSH(self->nodes) = self->walk[i].node;
	}
}

/* An empty root is written only for a thread that was always idle, so that it still counts. */
static bool
write_thread(void *context, const struct rp_thread_totals *thread)
{
	struct printer *self = context;

	start_thread(self, thread);
	order_nodes(self, thread->totals);
	for (size_t i = 0; i < self->nodes.n; i++) {
		const struct rp_total *own = rp_totals_find(thread->totals, self->nodes.v[i]);

		if (own->recorded && (i > 0 || own->self || own->calls || self->nodes.n == 1) &&
		    !write_prof(self, own))
			return false;
	}
	return true;
}

static void
finish(struct printer *self)
{
	free(self->walk);
	free(self->position);
	free(self->nodes.v);
	free(self->paths);
	rp_arena_free(&self->arena);
	rp_buf_free(&self->head);
	rp_buf_free(&self->lines);
	rp_buf_free(&self->path);
	rp_buf_free(&self->attrs);
}

static void
find_positions(struct printer *self, const struct rp_tree *tree)
{
	free(self->walk);
	self->walk = rp_tree_walk(tree, NULL, NULL);
	self->position = rp_resize(self->position, rp_tree_size(tree), sizeof(uint32_t));
	for (uint32_t i = 0; i < rp_tree_size(tree); i++)
		self->position[self->walk[i].node] = i;
}

bool
rp_write_profs(struct rp_writer *out, const struct rp_profile *profile)
{
	struct printer self = {.out = out, .profile = profile};
	bool ok;

	find_positions(&self, profile->paths);
	self.paths = rp_alloc(rp_tree_size(profile->paths), sizeof(*self.paths));
	ok = rp_fold(profile, write_thread, &self);
	rp_write_buf(out, &self.lines);
	finish(&self);
	return ok;
}

static void
add_count(struct rp_buf *attrs, const char *key, rp_sum count)
{
	if (count)
		rp_attr_add_number(attrs, key, count);
}

static void
add_computing(struct rp_buf *attrs, const struct rp_computing_range *range)
{
	if (!range)
		return;
	rp_attr_add_number(attrs, "computemin", range->least);
	rp_attr_add_number(attrs, "computeminrank", range->least_rank);
	rp_attr_add_number(attrs, "computemax", range->most);
	rp_attr_add_number(attrs, "computemaxrank", range->most_rank);
}

static void
write_stat(struct printer *self, uint32_t metric, enum rp_direction direction, uint32_t node)
{
	const struct rp_stats *stats = self->profile->stats;
	const struct rp_stat *stat = rp_stats_row(stats, metric, direction, node);
	struct rp_buf *attrs = &self->attrs;

	attrs->n = 0;
	rp_profile_add_metric_attrs(attrs, self->profile, metric);
	rp_attr_add_number(attrs, "max", stat->max);
	if (!stat->lacks_rank)
		rp_attr_add_number(attrs, "maxrank", stat->maxrank);
	rp_attr_add_number(attrs, "min", stat->min);
	if (direction == RP_DOWN && !stat->lacks_self)
		rp_attr_add_number(attrs, "selfmax", stat->selfmax);
	if (direction == RP_DOWN && stat->selfmax && stat->selfrank >= 0 &&
	    stat->selfrank != rp_stat_implied_selfrank(stat, node == RP_ROOT))
		rp_attr_add_number(attrs, "selfrank", stat->selfrank);
	if (node == RP_ROOT)
		rp_attr_add_number(attrs, "longest", stat->longest);
	if (node == RP_ROOT && metric == RP_TIME)
		add_computing(attrs, rp_stats_computing(stats, stat));
	add_count(attrs, "calls", stat->calls);
	add_count(attrs, "bytes", stat->bytes);
	add_count(attrs, "sent", stat->sent);
	add_count(attrs, "samples", stat->samples);
	add_count(attrs, "open", stat->open != NULL);
	if (stat->open && rp_rankset_compare(stat->open, &stat->ranks) != 0) {
		rp_buf_adds(attrs, " openranks=");
		rp_rankset_format(attrs, stat->open, 0);
	}
	rp_attr_add(attrs, "tree", direction == RP_DOWN ? RP_STR("down") : RP_STR("up"));
	rp_write_for(self->out, (struct rp_id){0}, &stat->ranks,
	             (struct rp_fields){
	                 .kind = RP_STAT,
	                 .valued = true,
	                 .value = stat->sum,
	                 .path = rp_tree_path(rp_stats_tree(stats, direction), node, &self->path),
	                 .attrs = rp_buf_str(attrs)});
}

static int
by_metric_and_position(const void *a, const void *b, void *context)
{
	const struct printer *self = context;
	const struct rp_stat_key *x = a, *y = b;

	return x->metric != y->metric
	           ? rp_profile_compare_metrics(self->profile, x->metric, y->metric)
	           : by_position(&x->node, &y->node, self->position);
}

static void
write_tree(struct printer *self, enum rp_direction direction)
{
	const struct rp_stats *stats = self->profile->stats;
	RP_ARRAY(struct rp_stat_key) keys = {0};

	for (size_t i = 0; i < rp_stats_count(stats); i++)
		if (rp_stats_key(stats, i).direction == direction)
			*RP_PUSH(keys) = rp_stats_key(stats, i);
	find_positions(self, rp_stats_tree(stats, direction));
	rp_sort(keys.v, keys.n, sizeof(*keys.v), by_metric_and_position, self);
	for (size_t i = 0; i < keys.n; i++)
		write_stat(self, keys.v[i].metric, direction, keys.v[i].node);
	free(keys.v);
}

static void
write_peak(struct printer *self, const struct rp_peak *peak)
{
	struct rp_id id = {0};

	rp_id_set(&id, RP_RANK, peak->rank);
	self->attrs.n = 0;
	rp_attr_add_escaped(&self->attrs, "space", peak->space);
	if (!peak->path.n) {
		rp_attr_add_number(&self->attrs, "min", peak->min);
		rp_attr_add_number(&self->attrs, "sum", peak->sum);
		rp_attr_add_number(&self->attrs, "ranks", peak->ranks);
	}
	rp_write_for(self->out, id, NULL,
	             (struct rp_fields){.kind = RP_PEAK,
	                                .valued = true,
	                                .value = peak->bytes,
	                                .path = peak->path,
	                                .attrs = rp_buf_str(&self->attrs)});
}

static int
by_bytes(const void *a, const void *b, void *unused)
{
	(void)unused;
	return rp_str_compare(*(const struct rp_str *)a, *(const struct rp_str *)b);
}

static void
write_sorted(struct rp_writer *out, struct rp_str text)
{
	RP_ARRAY(struct rp_str) lines = {0};

	while (text.n)
		*RP_PUSH(lines) = rp_str_cut(&text, '\n');
	rp_sort(lines.v, lines.n, sizeof(*lines.v), by_bytes, NULL);
	for (size_t i = 0; i < lines.n; i++)
		rp_write_text(out, (struct rp_str){lines.v[i].p, lines.v[i].n + 1});
	free(lines.v);
}

void
rp_write_stats(struct rp_writer *out, const struct rp_profile *profile)
{
	struct printer self = {.out = out, .profile = profile};
	struct rp_space **spaces = rp_peaks_order(profile->peaks);

	rp_merged_records_write(profile->procs, RP_PROC, out);
	write_tree(&self, RP_DOWN);
	write_tree(&self, RP_UP);
	for (struct rp_space **space = spaces; *space; space++) {
		write_peak(&self, &(*space)->mark);
		for (size_t i = 0; i < (*space)->allocations.n; i++)
			write_peak(&self, &(*space)->allocations.v[i]);
	}
	write_sorted(out, rp_buf_str(&profile->others));
	free(spaces);
	finish(&self);
}
