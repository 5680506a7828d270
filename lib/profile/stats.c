/* Parses stat records and merges them, by metric, direction and path. */
#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "profile/stats.h"

struct row {
	struct rp_stat stat;
	struct rp_stat_key key;
};

/* Most nodes have one row, which is found without hashing. */
struct rp_stats {
	struct rp_tree *trees[RP_DIRECTIONS];
	RP_ARRAY(struct row *) first_rows[RP_DIRECTIONS]; /* by node; NULL where there is none */
	struct rp_table *further_rows;                    /* from a key to a pointer */
	RP_ARRAY(bool) has_rows;                          /* that go down, by metric */
	RP_ARRAY(struct row *) rows;
	struct rp_computing_range computing;
	struct rp_arena arena;
	bool overflowed;
};

struct rp_stats *
rp_stats_create(struct rp_tree *paths)
{
	struct rp_stats *stats = rp_alloc(1, sizeof(*stats));

	stats->trees[RP_DOWN] = paths;
	stats->trees[RP_UP] = rp_tree_create();
	stats->further_rows = rp_table_create(sizeof(struct row *));
	return stats;
}

void
rp_stat_free(struct rp_stat *stat)
{
	rp_rankset_free(&stat->ranks);
	if (stat->open)
		rp_rankset_free(stat->open);
	free(stat->open);
}

void
rp_stats_destroy(struct rp_stats *stats)
{
	for (size_t i = 0; i < stats->rows.n; i++)
		rp_stat_free(&stats->rows.v[i]->stat);
	free(stats->first_rows[RP_DOWN].v);
	free(stats->first_rows[RP_UP].v);
	rp_table_destroy(stats->further_rows);
	free(stats->has_rows.v);
	free(stats->rows.v);
	rp_arena_free(&stats->arena);
	rp_tree_destroy(stats->trees[RP_UP]);
	free(stats);
}

static bool
read_sum(const struct rp_record *rec, const char *key, rp_sum *sum)
{
	struct rp_str text = rp_attr(rec->attrs, key);

	return !text.p || (rp_parse_sum(text, sum) && *sum >= 0) ||
	       rp_reject(rec, "%s=%.*s must be a whole number, 0 or more", key,
	                 RP_FMT(rp_str_head(text, 60)));
}

int32_t
rp_stat_implied_selfrank(const struct rp_stat *stat, bool is_root)
{
	return is_root || stat->selfmax == stat->max || rp_rankset_count(&stat->ranks) == 1
	           ? stat->maxrank
	           : -1;
}

static bool
read_self(struct rp_stat *stat, const struct rp_record *rec)
{
	int64_t rank;

	if (!read_sum(rec, "selfmax", &stat->selfmax))
		return false;
	rank = rp_stat_implied_selfrank(stat, !rec->path.n);
	if (!rp_attr_number(rec, "selfrank", INT32_MAX, &rank))
		return false;
	stat->lacks_rank = rp_rankset_count(&stat->ranks) > 1 && !rp_attr(rec->attrs, "maxrank").p;
	stat->selfrank = stat->lacks_rank ? -1 : (int32_t)rank;
	stat->lacks_self = !rp_attr(rec->attrs, "selfmax").p;
	return true;
}

static bool
read_open(struct rp_stat *stat, const struct rp_record *rec)
{
	struct rp_str ranks = rp_attr(rec->attrs, "openranks");

	if (!rp_str_is(rp_attr(rec->attrs, "open"), "1"))
		return true;
	stat->open = rp_alloc(1, sizeof(*stat->open));
	if (!ranks.p)
		rp_rankset_add_set(stat->open, &stat->ranks);
	else if (!rp_rankset_add_text(stat->open, ranks))
		return rp_reject(rec, "openranks is not a set of ranks like 0-3,8");
	return rp_rankset_tidy(stat->open);
}

bool
rp_stat_parse(struct rp_stat *stat, enum rp_direction *direction, const struct rp_record *rec)
{
	struct rp_str tree = rp_attr(rec->attrs, "tree");
	int64_t maxrank;

	if (!rp_record_check(rec))
		return false;
	if (tree.p && !rp_str_among(tree, "down up"))
		return rp_reject(rec, "the attr tree must be down or up");
	*direction = tree.p && rp_str_is(tree, "up") ? RP_UP : RP_DOWN;
	rp_id_add_ranks(rec->id, &stat->ranks);
	maxrank = rp_rankset_tidy(&stat->ranks)->v[0].first;
	stat->sum = stat->max = rp_record_sum(rec);
	stat->min = rp_rankset_count(&stat->ranks) == 1 ? stat->sum : 0;
	if (rp_rankset_count(&stat->ranks) > 1 && !rp_attr(rec->attrs, "max").p)
		return rp_reject(rec, "a stat of several ranks needs a max attr");
	if (!read_sum(rec, "max", &stat->max) ||
	    !rp_attr_number(rec, "maxrank", INT32_MAX, &maxrank))
		return false;
	stat->maxrank = (int32_t)maxrank;
	stat->longest = stat->max;
	return read_sum(rec, "min", &stat->min) && read_self(stat, rec) && read_open(stat, rec) &&
	       read_sum(rec, "calls", &stat->calls) && read_sum(rec, "bytes", &stat->bytes) &&
	       rp_attr_number(rec, "sent", INT64_MAX, &stat->sent) &&
	       rp_attr_number(rec, "samples", INT64_MAX, &stat->samples) &&
	       read_sum(rec, "longest", &stat->longest);
}

bool
rp_stat_parse_computing(struct rp_computing_range *range, const struct rp_stat *stat,
                        const struct rp_record *rec)
{
	int64_t least_rank = -1, most_rank = -1;

	*range = (struct rp_computing_range){-1, -1, .ranks = 0};
	if (!read_sum(rec, "computemin", &range->least) ||
	    !read_sum(rec, "computemax", &range->most) ||
	    !rp_attr_number(rec, "computeminrank", INT32_MAX, &least_rank) ||
	    !rp_attr_number(rec, "computemaxrank", INT32_MAX, &most_rank))
		return false;
	range->least_rank = (int32_t)least_rank;
	range->most_rank = (int32_t)most_rank;
	if (range->least >= 0 && range->most >= 0 && least_rank >= 0 && most_rank >= 0)
		range->ranks = rp_rankset_count(&stat->ranks);
	return true;
}

void
rp_stats_merge_computing(struct rp_stats *stats, struct rp_computing_range range)
{
	rp_computing_range_merge(&stats->computing, range);
}

const struct rp_computing_range *
rp_stats_computing(const struct rp_stats *stats, const struct rp_stat *whole)
{
	return whole && stats->computing.ranks == rp_rankset_count(&whole->ranks)
	           ? &stats->computing
	           : NULL;
}

static struct row *
add_row(struct rp_stats *stats, struct rp_stat_key key)
{
	struct row *row = *RP_PUSH(stats->rows) = rp_arena_alloc(&stats->arena, sizeof(*row));

	row->key = key;
	while (stats->has_rows.n <= key.metric)
		*RP_PUSH(stats->has_rows) = false;
	stats->has_rows.v[key.metric] |= key.direction == RP_DOWN;
	return row;
}

static struct rp_stat *
row_of(struct rp_stats *stats, struct rp_stat_key key, bool *fresh)
{
	struct row **row;

	while (stats->first_rows[key.direction].n <= key.node)
		*RP_PUSH(stats->first_rows[key.direction]) = NULL;
	row = &stats->first_rows[key.direction].v[key.node];
	if (*row && (*row)->key.metric != key.metric)
		row = rp_table_put(stats->further_rows, RP_KEY(key), NULL);
	if ((*fresh = !*row))
		*row = add_row(stats, key);
	return &(*row)->stat;
}

void
rp_stats_merge(struct rp_stats *stats, struct rp_stat_key key, const struct rp_stat *more)
{
	bool fresh;
	struct rp_stat *row = row_of(stats, key, &fresh);

	if (fresh || more->max > row->max ||
	    (more->max == row->max && more->maxrank < row->maxrank)) {
		row->max = more->max;
		row->maxrank = more->maxrank;
	}
	stats->overflowed |= __builtin_add_overflow(row->sum, more->sum, &row->sum);
	row->min = fresh ? more->min : RP_MIN(row->min, more->min);
	if (fresh || more->selfmax > row->selfmax ||
	    (more->selfmax == row->selfmax && more->selfrank < row->selfrank)) {
		row->selfmax = more->selfmax;
		row->selfrank = more->selfrank;
	}
	row->lacks_self |= more->lacks_self;
	row->lacks_rank |= more->lacks_rank;
	row->calls = RP_MAX(row->calls, more->calls);
	row->bytes = RP_MAX(row->bytes, more->bytes);
	row->sent = RP_MAX(row->sent, more->sent);
	row->samples = RP_MAX(row->samples, more->samples);
	row->longest = RP_MAX(row->longest, more->longest);
	row->is_recorded |= more->is_recorded;
	if (more->open && !row->open)
		row->open = rp_alloc(1, sizeof(*row->open));
	if (more->open)
		rp_rankset_add_set(row->open, more->open);
	rp_rankset_add_set(&row->ranks, &more->ranks);
}

void
rp_stats_add(struct rp_stats *stats, uint32_t metric, enum rp_direction direction,
             struct rp_str path, const struct rp_stat *stat)
{
	rp_stats_merge(
	    stats,
	    (struct rp_stat_key){metric, direction, rp_tree_add(stats->trees[direction], path)},
	    stat);
}

/* Names the first such path in byte order, so that the message does not depend on input order. */
static bool
check_ranks(const struct rp_stats *stats)
{
	struct rp_buf path = {0}, first = {0};
	int32_t rank = -1;

	for (size_t i = 0; i < stats->rows.n; i++) {
		struct rp_stat *row = &stats->rows.v[i]->stat;
		struct rp_stat_key key = stats->rows.v[i]->key;

		if (row->open)
			rp_rankset_tidy(row->open);
		if (!rp_rankset_tidy(&row->ranks)->has_repeated)
			continue;
		rp_tree_path(stats->trees[key.direction], key.node, &path);
		if (rank < 0 || rp_str_compare(rp_buf_str(&path), rp_buf_str(&first)) < 0) {
			rp_tree_path(stats->trees[key.direction], key.node, &first);
			rank = row->ranks.repeated;
		}
	}
	if (rank >= 0 && first.n)
		rp_error(
		    "rank %d is in two stat records of the path %.*s, and maxima cannot be added; use the "
		    "--places that they were made with, and give each rank once",
		    rank, RP_FMT(rp_str_head(rp_buf_str(&first), 200)));
	else if (rank >= 0)
		rp_error(
		    "rank %d is in a stat record and in other cost records too, and maxima cannot be "
		    "added; reduce all of a rank's records together, and give each rank once",
		    rank);
	rp_buf_free(&path);
	rp_buf_free(&first);
	return rank < 0;
}

bool
rp_stats_check(const struct rp_stats *stats)
{
	return check_ranks(stats) &&
	       (!stats->overflowed || rp_error("a sum is out of range: it must fit 128 bits"));
}

struct rp_tree *
rp_stats_tree(const struct rp_stats *stats, enum rp_direction direction)
{
	return stats->trees[direction];
}

const struct rp_stat *
rp_stats_row(const struct rp_stats *stats, uint32_t metric, enum rp_direction direction,
             uint32_t node)
{
	struct rp_stat_key key = {metric, direction, node};
	struct row **row =
	    node < stats->first_rows[direction].n ? &stats->first_rows[direction].v[node] : NULL;

	if (row && *row && (*row)->key.metric != metric)
		row = rp_table_get(stats->further_rows, RP_KEY(key));
	return row && *row ? &(*row)->stat : NULL;
}

size_t
rp_stats_count(const struct rp_stats *stats)
{
	return stats->rows.n;
}

struct rp_stat_key
rp_stats_key(const struct rp_stats *stats, size_t index)
{
	return stats->rows.v[index]->key;
}

bool
rp_stats_have(const struct rp_stats *stats, uint32_t metric)
{
	return metric < stats->has_rows.n && stats->has_rows.v[metric];
}

void
rp_stats_ignore(struct rp_stats *stats, uint32_t metric)
{
	if (metric < stats->has_rows.n)
		stats->has_rows.v[metric] = false;
}

void
rp_stats_add_ranks(const struct rp_stats *stats, struct rp_rankset *set)
{
	for (size_t i = 0; i < stats->rows.n; i++) {
		const struct rp_stat *row = &stats->rows.v[i]->stat;
		struct rp_stat_key key = stats->rows.v[i]->key;

		if (key.node == RP_ROOT || !rp_stats_row(stats, key.metric, RP_DOWN, RP_ROOT))
			rp_rankset_add_set(set, &row->ranks);
	}
}
