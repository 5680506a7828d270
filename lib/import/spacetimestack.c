/* The text report of Kokkos Tools' space-time-stack, as the records of a run reduced over ranks. */
#include <inttypes.h>
#include <math.h>

#include <rankpipe/diag.h>
#include <rankpipe/tree.h>

#include "base/alloc.h"
#include "base/number.h"
#include "import/common.h"
#include "import/launcher_prefix.h"

enum section { BEFORE, HEAD, TOP_DOWN, BOTTOM_UP, MEMORY, AFTER };
enum { INDENT = 4, MILLION = 1000000 };

/* Times are nanoseconds on the average rank. */
struct row {
	int64_t average, calls;
	double share, skew,
	    remainder; /* of the run; the maximum over the average; -1 if not given */
	double self, self_max;
};

struct peak {
	struct rp_str space, path;
	int64_t bytes, least, average; /* the last two are -1 if not given */
	int32_t rank;
};

typedef RP_ARRAY(struct row) rows;

struct report {
	struct rp_import *import;
	enum section section;
	int64_t total;
	struct rp_tree *tree;
	rows rows; /* by node */
	uint32_t last;
	struct row top[2]; /* the sums of the outermost rows, top-down and bottom-up */
	RP_ARRAY(struct peak) peaks;
	size_t mark; /* the peak of the space being read */
	int32_t least_size, size;
	struct rp_arena arena;
	struct rp_buf id, path, attrs;
};

static double
percent(struct rp_str word)
{
	int64_t millionths;

	return rp_str_chop(&word, "%") &&
	               rp_parse_decimal(word, MILLION / 100, RP_FLOATING_POINT, &millionths)
	           ? (double)millionths / MILLION
	           : -1;
}

/*
 * Reads "[AVERAGE sec] SHARE [IN-KOKKOS] IMBALANCE [REMAINDER] [RATE] CALLS"; older versions lack
 * the columns in brackets. Leaves the label in *TEXT.
 */
static bool
read_columns(struct rp_str *text, int64_t total, struct row *row)
{
	struct rp_str word = rp_str_cut(text, ' ');
	bool has_average = rp_str_skip(text, "sec ");
	double imbalance;

	if (has_average && !rp_parse_decimal(word, RP_SECOND, RP_FLOATING_POINT, &row->average))
		return false;
	row->share = percent(has_average ? rp_str_cut(text, ' ') : word);
	if (!has_average)
		row->average = (int64_t)(RP_MIN(row->share, 1) * RP_MIN((double)total, 0x1p62));
	if (row->average < 0 || (!has_average && row->share < 0))
		return false;
	imbalance = percent(rp_str_cut(text, ' '));
	if (!rp_is_integer(word = rp_str_cut(text, ' '))) {
		imbalance = percent(word);
		word = rp_str_cut(text, ' ');
	}
	row->skew = 1 + RP_MAX(imbalance, 0);
	row->remainder = percent(word);
	while (text->n && !rp_is_integer(word))
		word = rp_str_cut(text, ' ');
	return rp_parse_int64(word, &row->calls) && row->calls >= 0 && rp_str_ends(*text, "]") &&
	       rp_str_find(*text, " [");
}

static struct row *
row_of(rows *all, uint32_t node)
{
	while (all->n <= node)
		*RP_PUSH(*all) = (struct row){.remainder = -1};
	return &all->v[node];
}

static const char *
take_row(struct report *self, struct rp_str line, const char *arrow)
{
	size_t depth = (size_t)(arrow - line.p) / INDENT;
	struct rp_str text = rp_str_trim(rp_str_between(arrow + strlen("|-> "), line.p + line.n));
	struct row row = {0}, *top = &self->top[self->section == BOTTOM_UP];
	const char *type;

	if (!read_columns(&text, RP_MAX(self->total, 0), &row))
		return "the row is not: AVERAGE sec PERCENT PERCENT IMBALANCE ... CALLS NAME [TYPE]";
	if (depth == 0 && row.share > 0) {
		top->average = rp_end_of(top->average, row.average);
		top->share += row.share;
	}
	if (self->section == BOTTOM_UP)
		return NULL;
	if (depth > rp_tree_depth(self->tree, self->last) || depth >= RP_MAX_DEPTH)
		return "the row is indented deeper than under the row above";
	while (rp_tree_depth(self->tree, self->last) > depth)
		self->last = rp_tree_parent(self->tree, self->last);
	type = rp_str_find_last(text, " [");
	self->path.n = 0;
	rp_path_add_raw(&self->path,
	                (struct rp_frame){rp_str_between(text.p, type),
	                                  {0},
	                                  rp_str_between(type + 2, text.p + text.n - 1)});
	self->last = rp_tree_child(self->tree, self->last, rp_buf_str(&self->path));
	row.average = rp_end_of(row.average, row_of(&self->rows, self->last)->average);
	*row_of(&self->rows, self->last) = row;
	self->least_size =
	    RP_MAX(self->least_size, (int32_t)ceil(RP_MIN(row.skew, MILLION) - 1e-6));
	return NULL;
}

static struct peak *
add_peak(struct report *self, struct rp_str space)
{
	struct peak *peak = RP_PUSH(self->peaks);

	*peak = (struct peak){rp_arena_copy(&self->arena, space), .least = -1, .average = -1};
	self->mark = self->peaks.n - 1;
	self->section = MEMORY;
	return peak;
}

/* The number of kilobytes after LABEL. */
static bool
read_size(struct rp_str line, const char *label, int64_t *bytes)
{
	const char *at = rp_str_find(line, label);
	struct rp_str word;

	if (!at)
		return false;
	line = rp_str_between(at + strlen(label), line.p + line.n);
	word = rp_str_cut(&line, ' ');
	rp_str_chop(&word, ",");
	return rp_parse_decimal(word, 1024, RP_FLOATING_POINT, bytes) && *bytes >= 0;
}

/* The frames that were open are joined by slashes, and have no types. */
static void
add_allocation(struct report *self, double share, struct rp_str names)
{
	struct peak peak = self->peaks.v[self->mark];

	for (self->path.n = 0; names.n && self->path.n < RP_MAX_DEPTH;)
		rp_path_add_raw(&self->path, (struct rp_frame){.name = rp_str_cut(&names, '/')});
	peak.path = rp_arena_copy(&self->arena, rp_buf_str(&self->path));
	peak.bytes = (int64_t)(RP_MIN(share, 1) * RP_MIN((double)peak.bytes, 0x1p62));
	*RP_PUSH(self->peaks) = peak;
}

static void
take_memory(struct report *self, struct rp_str line)
{
	struct peak *peak = &self->peaks.v[self->mark];
	struct rp_str names = line;
	double share = percent(rp_str_cut(&names, ' '));

	if (share >= 0 && names.n)
		add_allocation(self, share, names);
	else if (rp_str_skip(&line, "MPI RANK WITH MAX MEMORY: ") &&
	         rp_parse_index(line, &peak->rank))
		self->least_size = RP_MAX(self->least_size, peak->rank + (peak->rank < INT32_MAX));
	else if (!read_size(line, "MAX MEMORY ALLOCATED: ", &peak->bytes) &&
	         read_size(line, ", Min: ", &peak->least))
		read_size(line, ", Ave: ", &peak->average);
}

static const char *
take_text(struct report *self, struct rp_str line)
{
	struct rp_str text = rp_str_trim(line);
	const char *arrow = rp_str_find(line, "|-> ");
	int64_t bytes;

	if (rp_str_skip(&text, "TOTAL TIME: "))
		return rp_parse_decimal(rp_str_cut(&text, ' '), RP_SECOND, RP_FLOATING_POINT,
		                        &self->total) &&
		               self->total >= 0
		           ? NULL
		           : "the total time is not a number";
	if (arrow && (self->section == TOP_DOWN || self->section == BOTTOM_UP))
		return take_row(self, line, arrow);
	if (rp_str_is(text, "TOP-DOWN TIME TREE:"))
		self->section = TOP_DOWN;
	else if (rp_str_is(text, "BOTTOM-UP TIME TREE:"))
		self->section = BOTTOM_UP;
	else if (rp_str_starts(text, "END KOKKOS PROFILING REPORT"))
		self->section = AFTER;
	else if (rp_str_ends(text, " SPACE:") && rp_str_skip(&text, "KOKKOS ") &&
	         rp_str_chop(&text, " SPACE:"))
		add_peak(self, rp_str_is(text, "HOST")   ? RP_STR("Host")
		               : rp_str_is(text, "CUDA") ? RP_STR("Cuda")
		                                         : text);
	else if (read_size(text, "Host process high water mark memory consumption: ", &bytes))
		add_peak(self, RP_STR("process"))->bytes = bytes;
	else if (self->section == MEMORY)
		take_memory(self, text);
	return NULL;
}

/* The program's own output may stand anywhere. */
static bool
take_line(void *context, const struct rp_rank_line *line)
{
	struct report *self = context;
	const char *fault;

	if (rp_str_find(line->text, "BEGIN KOKKOS PROFILING REPORT")) {
		if (self->section != BEFORE)
			return rp_error("%s:%" PRIu64
			                ": a second report begins; put each report in its own file",
			                line->place.file, line->place.line);
		self->section = HEAD;
	}
	if (self->section == BEFORE || self->section == AFTER ||
	    !(fault = take_text(self, line->text)))
		return true;
	return rp_intake_bad_line(self->import->intake, line->place, fault);
}

static double
whole_of(const struct row *top)
{
	return top->share > 0 ? (double)top->average / top->share : 0;
}

/*
 * The report does not give the number of ranks, but its bottom-up times are too large by that
 * factor.
 */
static int32_t
count_ranks(const struct report *self)
{
	double factor =
	    whole_of(&self->top[0]) > 0 ? whole_of(&self->top[1]) / whole_of(&self->top[0]) : 0;
	int32_t size = RP_MAX((int32_t)(RP_MIN(factor, INT32_MAX - 1) + 0.5), self->least_size);

	if (self->import->options->size)
		return self->import->options->size;
	if (size > 50 || size > factor + 1)
		rp_warn("%s: the number of ranks seems to be about %d; give it with --size",
		        self->import->path, size);
	return size;
}

/* The whole run has only its maximum printed; its average follows from the rows' shares. */
static void
settle_times(struct report *self)
{
	struct row *root = row_of(&self->rows, RP_ROOT), *all = self->rows.v;
	double whole =
	    self->size > 1 && whole_of(self->top) > 0 ? whole_of(self->top) : (double)self->total;

	root->average = whole < (double)self->total ? (int64_t)whole : self->total;
	root->skew = root->average ? (double)self->total / (double)root->average : 1;
	for (uint32_t node = (uint32_t)self->rows.n; node-- > 0;) {
		struct row *row = &all[node];

		row->self = RP_MAX(row->self + (double)row->average, 0);
		if (row->remainder >= 0)
			row->self = RP_MIN(row->remainder, 1) * (double)row->average;
		row->self_max = row->self * row->skew;
		if (node != RP_ROOT)
			all[rp_tree_parent(self->tree, node)].self -= (double)row->average;
	}
}

static void
write_stat(struct report *self, const struct rp_tree *tree, uint32_t node, const struct row *row)
{
	rp_sum most = (rp_sum)((double)row->average * row->skew + 0.5);

	self->attrs.n = 0;
	rp_attr_add_number(&self->attrs, "max", most);
	if (tree == self->tree)
		rp_attr_add_number(&self->attrs, "selfmax", (rp_sum)(row->self_max + 0.5));
	if (row->calls)
		rp_attr_add_number(&self->attrs, "calls", row->calls);
	rp_attr_add(&self->attrs, "tree", rp_str(tree == self->tree ? "down" : "up"));
	rp_write_fields(
	    self->import->out,
	    &(struct rp_fields){RP_STAT, false, true, 0, (rp_sum)row->average * self->size,
	                        rp_buf_str(&self->id), rp_tree_path(tree, node, &self->path),
	                        rp_buf_str(&self->attrs)});
}

/*
 * The printed bottom-up tree lacks imbalance and is wrongly scaled, so derive it from the top-down
 * tree.
 */
static void
write_bottom_up(struct report *self)
{
	struct rp_tree *tree = rp_tree_create();
	rows sums = {0};

	for (uint32_t node = 1; node < self->rows.n; node++)
		for (uint32_t caller = node, up = RP_ROOT; caller != RP_ROOT;
		     caller = rp_tree_parent(self->tree, caller)) {
			struct row *sum = row_of(
			    &sums, up = rp_tree_child(tree, up, rp_tree_frame(self->tree, caller)));

			sum->self += self->rows.v[node].self;
			sum->self_max += self->rows.v[node].self_max;
			sum->calls = rp_end_of(sum->calls, self->rows.v[node].calls);
		}
	for (uint32_t node = 1; node < sums.n; node++) {
		struct row *sum = &sums.v[node];

		sum->average = (int64_t)RP_MIN(sum->self + 0.5, 0x1p62);
		sum->skew = sum->self > 0 ? sum->self_max / sum->self : 1;
		write_stat(self, tree, node, sum);
	}
	free(sums.v);
	rp_tree_destroy(tree);
}

static void
write_peak(struct report *self, const struct peak *peak, int32_t first_rank)
{
	struct rp_id id = {0};

	rp_id_set(&id, RP_RANK, self->size == 1 ? first_rank : peak->rank);
	self->attrs.n = 0;
	rp_attr_add(&self->attrs, "space", peak->space);
	if (peak->least >= 0 && peak->average >= 0) {
		rp_attr_add_number(&self->attrs, "min", peak->least);
		rp_attr_add_number(&self->attrs, "sum",
		                   RP_MIN((rp_sum)peak->average * self->size, INT64_MAX));
		rp_attr_add_number(&self->attrs, "ranks", self->size);
	}
	if (peak->bytes)
		rp_write_for(self->import->out, id, NULL,
		             (struct rp_fields){RP_PEAK, false, true, 0, peak->bytes,
		                                .path = peak->path,
		                                .attrs = rp_buf_str(&self->attrs)});
}

static bool
write_report(struct report *self)
{
	struct rp_import *import = self->import;
	int32_t first_rank;

	if (self->total < 0)
		return rp_found_nothing(import, "report with a TOTAL TIME");
	if (self->section != AFTER)
		rp_intake_cut_short(import->intake, (struct rp_place){import->path, 0},
		                    "the report has no END line");
	if ((self->size = count_ranks(self)) < self->least_size)
		return rp_error("%s: the report is of at least %d ranks, not of --size %d",
		                import->path, self->least_size, self->size);
	first_rank = self->size == 1 ? RP_MAX(import->rank, 0) : 0;
	rp_buf_printf(&self->id, "rank=%d", first_rank);
	if (self->size > 1)
		rp_buf_printf(&self->id, "-%d", self->size - 1);
	settle_times(self);
	for (uint32_t node = 0; node < self->rows.n; node++)
		write_stat(self, self->tree, node, &self->rows.v[node]);
	write_bottom_up(self);
	for (size_t i = 0; i < self->peaks.n; i++)
		write_peak(self, &self->peaks.v[i], first_rank);
	return true;
}

bool
rp_import_space_time_stack(struct rp_import *import)
{
	struct report self = {
	    .import = import, .total = -1, .tree = rp_tree_create(), .least_size = 1};
	bool ok = rp_read_rank_lines(import, take_line, &self) && write_report(&self);

	rp_tree_destroy(self.tree);
	rp_arena_free(&self.arena);
	rp_buf_free(&self.id);
	rp_buf_free(&self.path);
	rp_buf_free(&self.attrs);
	free(self.rows.v);
	free(self.peaks.v);
	return ok;
}
