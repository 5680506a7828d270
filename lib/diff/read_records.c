/* Reads the diff records that trace-diff -r writes. */
#include "diff/read_records.h"
#include "base/number.h"

static struct rp_str
keep_attr(struct rp_changes *changes, const struct rp_record *rec, const char *key)
{
	struct rp_str value = rp_attr(rec->attrs, key);

	return value.n ? rp_arena_copy(&changes->text, value) : RP_STR("");
}

/* Returns FALLBACK unless the attr is a number from 0. */
static int64_t
count_attr(const struct rp_record *rec, const char *key, int64_t fallback)
{
	int64_t count;

	return rp_parse_int64(rp_attr(rec->attrs, key), &count) && count >= 0 ? count : fallback;
}

const char *
rp_changes_add(struct rp_changes *changes, const struct rp_record *rec)
{
	struct rp_str was = rp_attr(rec->attrs, "was"), metric = rp_attr(rec->attrs, "metric");
	struct rp_path_change change = {
	    .rank = rp_id_has_rank(rec->id) ? rec->id->part[RP_RANK].logical : -1,
	    .recorded = true};
	uint32_t node;

	if (!rec->valued || rec->value < 0 || !was.n || !rp_parse_sum(was, &change.was) ||
	    change.was < 0)
		return "a diff needs a value and a was attr, both non-negative numbers";
	metric = metric.n ? metric : RP_STR("time");
	if (!changes->paths) {
		changes->paths = rp_tree_create();
		changes->metric = rp_arena_copy(&changes->text, metric);
		changes->unit = keep_attr(changes, rec, "unit");
	}
	node = rp_tree_add(changes->paths, rec->path);
	while (changes->by_node.n < rp_tree_size(changes->paths))
		*RP_PUSH(changes->by_node) = (struct rp_path_change){.rank = -1};
	if (changes->by_node.v[node].recorded || !rp_str_equal(metric, changes->metric))
		return "these diff records come from two comparisons; give one at a time";
	change.now = rp_record_sum(rec);
	change.verdict = keep_attr(changes, rec, "verdict");
	change.is_own = count_attr(rec, "own", 0);
	change.own_now = count_attr(rec, "self", 0);
	change.own_was = count_attr(rec, "selfwas", 0);
	change.own_rank = (int32_t)RP_MIN(count_attr(rec, "selfrank", change.rank), INT32_MAX);
	changes->by_node.v[node] = change;
	if (node == RP_ROOT) {
		changes->result = keep_attr(changes, rec, "result");
		changes->by = keep_attr(changes, rec, "by");
		changes->runs_now = count_attr(rec, "runs", 0);
		changes->runs_before = count_attr(rec, "wasruns", 0);
		changes->has_gaps = count_attr(rec, "gaps", 0);
		changes->is_tested = count_attr(rec, "tested", 0);
	}
	return NULL;
}

void
rp_changes_free(struct rp_changes *changes)
{
	if (changes->paths)
		rp_tree_destroy(changes->paths);
	free(changes->by_node.v);
	rp_arena_free(&changes->text);
}
