#include <rankpipe/diag.h>

#include "profile/over_ranks.h"
#include "profile/per_thread.h"
#include "profile/write_records.h"

struct scribe {
	struct rp_writer *out;
	const struct rp_profile *profile;
	uint32_t *position; /* of each node in a walk */
	RP_ARRAY(uint32_t) nodes;
	struct rp_buf path, attrs;
};

static void
add_counts(struct rp_buf *attrs, rp_sum calls, rp_sum bytes, bool open)
{
	if (calls)
		rp_attr_add_number(attrs, "calls", calls);
	if (bytes)
		rp_attr_add_number(attrs, "bytes", bytes);
	if (open)
		rp_attr_add_number(attrs, "open", 1);
}

static int
by_position(const void *a, const void *b, void *context)
{
	const uint32_t *position = context;

	return RP_COMPARE(position[*(const uint32_t *)a], position[*(const uint32_t *)b]);
}

static bool
write_prof(struct scribe *self, const struct rp_thread_totals *lane, uint32_t node)
{
	const struct rp_total *own = &lane->totals->by_node.v[node];
	const struct rp_thread *thread = lane->thread;
	struct rp_str path = rp_tree_path(self->profile->paths, node, &self->path);

	if (RP_MAX(own->self, RP_MAX(own->calls, own->bytes)) > INT64_MAX)
		return rp_error("the sum for %.*s is out of range: it must fit 64 bits",
		                RP_FMT(rp_str_head(path, 200)));
	self->attrs.n = 0;
	rp_profile_add_metric_attrs(&self->attrs, self->profile, lane->metric);
	add_counts(&self->attrs, own->calls, own->bytes, own->open);
	return rp_write_for(self->out, thread->id,
	                    rp_rankset_compare(lane->ranks, &thread->ranks) ? lane->ranks : NULL,
	                    (struct rp_fields){.kind = RP_PROF,
	                                       .valued = true,
	                                       .value = own->self,
	                                       .path = path,
	                                       .attrs = rp_buf_str(&self->attrs)});
}

static bool
write_lane(void *context, const struct rp_thread_totals *lane)
{
	struct scribe *self = context;
	const struct rp_totals *totals = lane->totals;

	/* An empty root is written only for a thread that was always idle, so that it still counts.
	 */
	self->nodes.n = 0;
	for (size_t i = 0; i < totals->nodes.n; i++) {
		const struct rp_total *own = &totals->by_node.v[totals->nodes.v[i]];

		if (own->recorded && (i > 0 || own->self || own->calls || totals->nodes.n == 1))
			*RP_PUSH(self->nodes) = totals->nodes.v[i];
	}
	rp_sort(self->nodes.v, self->nodes.n, sizeof(uint32_t), by_position, self->position);
	for (size_t i = 0; i < self->nodes.n; i++)
		if (!write_prof(self, lane, self->nodes.v[i]))
			return false;
	return true;
}

static void
dismiss(struct scribe *self)
{
	free(self->position);
	free(self->nodes.v);
	rp_buf_free(&self->path);
	rp_buf_free(&self->attrs);
}

static void
find_positions(struct scribe *self, const struct rp_tree *tree)
{
	struct rp_step *steps = rp_tree_walk(tree, NULL, NULL);

	self->position = rp_resize(self->position, rp_tree_size(tree), sizeof(uint32_t));
	for (uint32_t i = 0; i < rp_tree_size(tree); i++)
		self->position[steps[i].node] = i;
	free(steps);
}

bool
rp_write_profs(struct rp_writer *out, const struct rp_profile *profile)
{
	struct scribe self = {.out = out, .profile = profile};
	bool ok;

	find_positions(&self, profile->paths);
	ok = rp_fold(profile, write_lane, &self);
	dismiss(&self);
	return ok;
}

static void
write_stat(struct scribe *self, uint32_t metric, enum rp_direction direction, uint32_t node)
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
	/* For other paths, the tree that goes up has it. */
	if (node == RP_ROOT && stat->selfmax && stat->selfrank >= 0 &&
	    stat->selfrank != stat->maxrank)
		rp_attr_add_number(attrs, "selfrank", stat->selfrank);
	if (node == RP_ROOT)
		rp_attr_add_number(attrs, "longest", stat->longest);
	add_counts(attrs, stat->calls, stat->bytes, stat->open);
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
	const struct scribe *self = context;
	const struct rp_stat_key *x = a, *y = b;

	return x->metric != y->metric
	           ? rp_profile_compare_metrics(self->profile, x->metric, y->metric)
	           : by_position(&x->node, &y->node, self->position);
}

static void
write_tree(struct scribe *self, enum rp_direction direction)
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
write_peak(struct scribe *self, const struct rp_peak *peak)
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
	struct scribe self = {.out = out, .profile = profile};
	struct rp_space **spaces = rp_peaks_order(profile->peaks);

	rp_merged_records_write(profile->groups, RP_PROC, out);
	write_tree(&self, RP_DOWN);
	write_tree(&self, RP_UP);
	for (struct rp_space **space = spaces; *space; space++) {
		write_peak(&self, &(*space)->mark);
		for (size_t i = 0; i < (*space)->allocations.n; i++)
			write_peak(&self, &(*space)->allocations.v[i]);
	}
	write_sorted(out, rp_buf_str(&profile->others));
	free(spaces);
	dismiss(&self);
}
