/*
 * Each rank lists the files that it can see. Ranks with equal listings form a "view", and only the
 * first rank of a view sends its listing to the root. A shared file system therefore costs one
 * listing, however many ranks there are. The root numbers the files, and assigns each to the ranks
 * of the first view that has it.
 */
#include <rankpipe/diag.h>

#include "base/hash.h"
#include "gather/assign_files.h"
#include "io/operands.h"

struct view {
	RP_ARRAY(int) ranks;
	struct rp_buf listing;
	int64_t groups, assigned; /* a group is the files of one rank, or else one file */
	int32_t last_rank;
};

/* Files of one series and view whose ranks follow each other. */
struct batch {
	struct view *view;
	struct rp_series series;
	int32_t index; /* of the series in the view */
	struct rp_interval ranks;
	char *first_path;
	bool continues_group;
};

struct claim {
	struct rp_rankset all, first; /* the ranks of a series in any view, and in the first */
};

struct planner {
	struct rp_table *views, *claims;
	RP_ARRAY(struct batch) batches;
	struct rp_buf *ranges_of; /* each rank: its struct rp_file_range */
	struct rp_rankset duplicated;
	bool in_runs; /* neighbours go to one rank, whose reduced rank sets then stay short */
};

/*
 * Removes from RANKS those that an earlier view has. Views with identical ranks share a directory.
 */
static void
claim(struct planner *planner, const struct rp_series *series, struct rp_rankset *ranks)
{
	bool fresh;
	struct claim *claim = rp_table_put(planner->claims, series->key, &fresh);
	struct rp_rankset both = {0};

	if (fresh)
		rp_rankset_add_set(&claim->first, ranks);
	rp_rankset_add_set(&both, ranks);
	rp_rankset_intersect(&both, rp_rankset_tidy(&claim->all));
	if (rp_rankset_compare(ranks, &claim->first) != 0)
		rp_rankset_add_set(&planner->duplicated, &both);
	rp_rankset_subtract(ranks, &both);
	rp_rankset_add_set(&claim->all, ranks);
	rp_rankset_free(&both);
}

static void
add_batches(struct planner *planner, struct view *view, bool *matched)
{
	struct rp_str rest = rp_buf_str(&view->listing);
	struct rp_rankset ranks = {0};
	struct rp_series series;

	for (int32_t index = 0; rp_listing_next(&rest, &series, &ranks); index++) {
		matched[series.operand] = true;
		claim(planner, &series, &ranks);
		for (uint32_t i = 0; i < ranks.n; i++)
			*RP_PUSH(planner->batches) =
			    (struct batch){view, series, index, .ranks = ranks.v[i]};
		rp_rankset_clear(&ranks);
	}
	rp_rankset_free(&ranks);
}

/* Each operand must match somewhere, or a typing mistake would silently lose data. */
static bool
receive_listings(struct planner *planner, struct rp_operands operands, struct rp_str own)
{
	bool *matched = rp_alloc((size_t)operands.count, sizeof(*matched)), ok = true;

	for (size_t i = 0; i < rp_table_count(planner->views); i++) {
		struct view *view = rp_table_at(planner->views, i);

		if (i > 0)
			rp_world_receive(view->ranks.v[0], &view->listing);
		else
			rp_buf_add(&view->listing, own);
		add_batches(planner, view, matched);
	}
	for (int i = 0; i < operands.count; i++)
		if (!matched[i])
			ok = rp_error("%s: no file matches", operands.names[i]);
	rp_warn_of_ranks("several hosts have a file for", &planner->duplicated,
	                 "; only the first host's is read");
	free(matched);
	return ok;
}

static int
by_first_rank(const void *a, const void *b, void *unused)
{
	const struct batch *x = a, *y = b;
	int order = RP_COMPARE(x->series.operand, y->series.operand);

	(void)unused;
	return order ? order : RP_COMPARE(x->ranks.first, y->ranks.first);
}

/* As one process would read them: a pattern's files by rank and name, a directory's by name. */
static int
by_input(const void *a, const void *b, void *unused)
{
	const struct batch *x = a, *y = b;
	bool by_name = x->series.operand == y->series.operand &&
	               (x->series.in_directory || y->series.in_directory);
	int order = by_name ? 0 : by_first_rank(a, b, unused);

	if (!order)
		order = strverscmp(x->first_path, y->first_path);
	return order ? order : rp_str_compare(x->series.key, y->series.key);
}

/* A rank's files must be adjacent, so where ranks have several, each file becomes its own batch. */
static void
split_overlapping(struct planner *planner)
{
	struct rp_rankset repeated = {0};
	size_t count = planner->batches.n;
	int32_t reach = -1;

	rp_sort(planner->batches.v, count, sizeof(struct batch), by_first_rank, NULL);
	for (struct batch *batch = planner->batches.v; batch < planner->batches.v + count;
	     batch++) {
		if (batch > planner->batches.v && batch->series.operand != batch[-1].series.operand)
			reach = -1;
		if (batch->series.is_ranked && batch->ranks.first <= reach)
			rp_rankset_add(&repeated, batch->ranks.first,
			               RP_MIN(batch->ranks.last, reach));
		if (batch->series.is_ranked)
			reach = RP_MAX(reach, batch->ranks.last);
	}
	rp_rankset_tidy(&repeated);
	for (size_t i = 0; i < count; i++) {
		struct batch whole = planner->batches.v[i];

		if (!rp_rankset_meets(&(struct rp_rankset){&whole.ranks, .n = 1}, &repeated))
			continue;
		planner->batches.v[i].ranks.last = whole.ranks.first;
		while (whole.ranks.first < whole.ranks.last) {
			struct batch *single = RP_PUSH(planner->batches);

			whole.ranks.first++;
			*single = whole;
			single->ranks.last = whole.ranks.first;
		}
	}
	rp_rankset_free(&repeated);
}

static int64_t
size_of(const struct batch *batch)
{
	return (int64_t)batch->ranks.last - batch->ranks.first + 1;
}

/* A rank's files stay together, since its costs must be reduced together. */
static void
put_in_order(struct planner *planner)
{
	split_overlapping(planner);
	for (size_t i = 0; i < planner->batches.n; i++)
		planner->batches.v[i].first_path = rp_pattern_expand(
		    planner->batches.v[i].series.stem, planner->batches.v[i].ranks.first);
	rp_sort(planner->batches.v, planner->batches.n, sizeof(struct batch), by_input, NULL);
	for (size_t i = 0; i < planner->batches.n; i++) {
		struct batch *batch = &planner->batches.v[i];
		struct view *view = batch->view;

		batch->continues_group =
		    batch->series.is_ranked && batch->ranks.first == view->last_rank;
		view->last_rank = batch->series.is_ranked ? batch->ranks.last : -1;
		view->groups += size_of(batch) - batch->continues_group;
	}
}

/* Assigns round-robin, so that one rank reads while another sends; or, with in_runs, in blocks. */
static void
assign_batch(struct planner *planner, const struct batch *batch, int32_t input)
{
	struct view *view = batch->view;
	int64_t readers = RP_MIN((int64_t)view->ranks.n, view->groups), size = size_of(batch);
	int64_t first_group = view->assigned - batch->continues_group;

	for (int64_t at = 0; at < (planner->in_runs ? size : RP_MIN(size, readers));) {
		int64_t group = first_group + at;
		int64_t reader =
		    planner->in_runs ? group * readers / view->groups : group % readers;
		int64_t next_run = ((reader + 1) * view->groups + readers - 1) / readers;
		struct rp_file_range range = {
		    batch->index, batch->ranks.first + (int32_t)at, input + (int32_t)at,
		    (int32_t)(planner->in_runs ? RP_MIN(next_run - group, size - at)
		                               : (size - at + readers - 1) / readers),
		    planner->in_runs ? 1 : (int32_t)readers};

		rp_buf_add(&planner->ranges_of[view->ranks.v[reader]], RP_KEY(range));
		at += planner->in_runs ? range.count : 1;
	}
	view->assigned = first_group + size;
}

static void
assign(struct planner *planner, struct rp_expected_inputs *expected)
{
	put_in_order(planner);
	for (size_t i = 0; i < planner->batches.n; i++) {
		const struct batch *batch = &planner->batches.v[i];

		assign_batch(planner, batch, expected->count);
		rp_expected_inputs_add(expected, batch->ranks,
		                       batch->series.is_ranked ? NULL : batch->first_path);
		free(batch->first_path);
	}
}

static void
form_views(struct planner *planner, struct rp_world world, const uint64_t *hashes, int *leads)
{
	planner->views = rp_table_create(sizeof(struct view));
	planner->claims = rp_table_create(sizeof(struct claim));
	planner->ranges_of = rp_alloc((size_t)world.size, sizeof(*planner->ranges_of));
	for (int rank = 0; rank < world.size; rank++) {
		struct view *view = rp_table_put(planner->views, RP_KEY(hashes[rank]), NULL);

		leads[rank] = view->ranks.n == 0;
		view->last_rank = -1;
		*RP_PUSH(view->ranks) = rank;
	}
}

/* Leaves the root's own ranges in RANGES. */
static void
send_ranges(struct planner *planner, struct rp_world world, struct rp_buf *ranges)
{
	*ranges = planner->ranges_of[0];
	for (int rank = 1; rank < world.size; rank++) {
		rp_world_send(rank, rp_buf_str(&planner->ranges_of[rank]));
		rp_buf_free(&planner->ranges_of[rank]);
	}
	for (size_t i = 0; i < rp_table_count(planner->views); i++) {
		struct view *view = rp_table_at(planner->views, i);

		free(view->ranks.v);
		rp_buf_free(&view->listing);
	}
	for (size_t i = 0; i < rp_table_count(planner->claims); i++) {
		struct claim *claim = rp_table_at(planner->claims, i);

		rp_rankset_free(&claim->all);
		rp_rankset_free(&claim->first);
	}
	rp_table_destroy(planner->views);
	rp_table_destroy(planner->claims);
	free(planner->batches.v);
	free(planner->ranges_of);
}

static void
unpack_assignment(struct rp_file_assignment *assignment, struct rp_str ranges)
{
	struct rp_series series;

	for (struct rp_str rest = rp_buf_str(&assignment->listing);
	     rp_listing_next(&rest, &series, NULL);)
		*RP_PUSH(assignment->series) = series;
	for (; ranges.n; ranges = rp_str_from(ranges, sizeof(struct rp_file_range)))
		memcpy(RP_PUSH(assignment->ranges), ranges.p, sizeof(struct rp_file_range));
}

bool
rp_assign_files(struct rp_world world, const struct rp_gather_options *options,
                struct rp_file_assignment *assignment, struct rp_expected_inputs *expected)
{
	int *leads = rp_alloc((size_t)world.size, sizeof(*leads));
	struct planner planner = {.in_runs = options->reduce != NULL};
	bool ok = rp_list_files(&assignment->listing, options->operands);
	uint64_t hash = rp_hash(rp_buf_str(&assignment->listing));
	uint64_t *hashes = rp_world_gather(world, RP_KEY(hash));
	struct rp_buf ranges = {0};

	if (hashes)
		form_views(&planner, world, hashes, leads);
	rp_world_broadcast(world, leads, world.size);
	if (hashes) {
		ok &=
		    receive_listings(&planner, options->operands, rp_buf_str(&assignment->listing));
		assign(&planner, expected);
		send_ranges(&planner, world, &ranges);
	} else {
		if (leads[world.rank])
			rp_world_send(0, rp_buf_str(&assignment->listing));
		rp_world_receive(0, &ranges);
	}
	unpack_assignment(assignment, rp_buf_str(&ranges));
	rp_buf_free(&ranges);
	free(hashes);
	free(leads);
	return ok;
}
