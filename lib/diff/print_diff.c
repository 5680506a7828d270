/* Prints a comparison as a table, in plain text or Markdown. */
#include <inttypes.h>
#include <math.h>

#include "diff/print_diff.h"
#include "text/quote.h"
#include "text/units.h"

enum { ROWS_SHOWN = 50, UNBLAMED_SHOWN = 10, IGNORED_SHOWN = 5 };

enum column { VERDICT, BEFORE, AFTER, CHANGE, SHARE, RANK, PATH, COLUMNS };

static const char *const headings[COLUMNS] = {"verdict", "before", "after", "change",
                                              "of run",  "rank",   "path"};

struct printer {
	struct rp_writer *out;
	const struct rp_comparison *comparison;
	const struct rp_runs *runs;
	bool markdown;
	RP_ARRAY(const struct rp_change *) rows;
	struct rp_buf text, path, name, cells[COLUMNS];
	int widths[COLUMNS];
};

static void
add_amount(const struct printer *self, struct rp_buf *out, double amount)
{
	if (self->runs->is_time && amount != 0)
		rp_format_duration_padded(out, amount);
	else
		rp_buf_printf(out, "%.*f", amount == floor(amount) ? 0 : 2, amount);
}

/* One call more in a million must not read as none. */
static void
add_percent(struct rp_buf *out, double part, double whole)
{
	double percent = 100 * part / whole;

	if (part != 0 && fabs(percent) < 0.05)
		rp_buf_printf(out, "%+.*f%%", (int)ceil(-log10(fabs(percent))), percent);
	else
		rp_buf_printf(out, "%+.1f%%", percent);
}

/* Adds the name buffer, which holds users' text, and empties it. */
static void
add_name(struct printer *self, struct rp_buf *out)
{
	(self->markdown ? rp_quote_markdown : rp_buf_add)(out, rp_buf_str(&self->name));
	self->name.n = 0;
}

static void
add_path(struct printer *self, struct rp_buf *out, uint32_t node, enum rp_measure figure)
{
	static const char *const runs[] = {"(the whole run)", "(outside all measured paths)",
	                                   "(outside MPI)"};
	static const char *const parts[] = {"", " (own)", " (outside MPI)"};

	if (node == RP_ROOT) {
		rp_buf_adds(out, runs[figure]);
		return;
	}
	rp_path_show(&self->name, rp_tree_path(self->runs->paths, node, &self->path), '/');
	add_name(self, out);
	rp_buf_adds(out, self->runs->is_count ? "" : parts[figure]);
}

static void
fill_cells(struct printer *self, const struct rp_change *row)
{
	struct rp_buf *cells = self->cells;

	for (int i = 0; i < COLUMNS; i++) {
		cells[i].n = 0;
		if (!row)
			rp_buf_adds(&cells[i], headings[i]);
	}
	if (!row)
		return;
	rp_buf_adds(&cells[VERDICT], row->blame == RP_UNBLAMED ? "-" : rp_blame_names[row->blame]);
	add_amount(self, &cells[BEFORE], row->shown.was);
	add_amount(self, &cells[AFTER], row->shown.now);
	if (row->presence != RP_IN_BOTH)
		rp_buf_adds(&cells[CHANGE], rp_presence_names[row->presence]);
	else if (row->shown.was > 0)
		add_percent(&cells[CHANGE], rp_growth(row->shown), row->shown.was);
	else
		rp_buf_adds(&cells[CHANGE], "from 0");
	add_percent(&cells[SHARE], rp_growth(row->shown), self->comparison->length.was);
	if (row->shown.rank >= 0)
		rp_buf_add_number(&cells[RANK], row->shown.rank);
	else
		rp_buf_addc(&cells[RANK], '-');
	add_path(self, &cells[PATH], row->node, row->figure);
}

/* A NULL row is the heading. */
static void
add_row(struct printer *self, const struct rp_change *row)
{
	fill_cells(self, row);
	for (int i = 0; i < COLUMNS; i++)
		if (self->markdown)
			rp_buf_printf(&self->text, "| %s %s", rp_buf_cstr(&self->cells[i]),
			              i == PATH ? "|\n" : "");
		else
			rp_buf_printf(&self->text, "%*s%s",
			              i == VERDICT ? -self->widths[i] : self->widths[i],
			              rp_buf_cstr(&self->cells[i]), i == PATH ? "\n" : "  ");
	rp_write_buf(self->out, &self->text);
}

static void
add_table(struct printer *self)
{
	size_t hidden = self->comparison->rows.n - self->rows.n;

	for (size_t row = 0; row <= self->rows.n; row++) {
		fill_cells(self, row ? self->rows.v[row - 1] : NULL);
		for (int i = 0; i < PATH; i++)
			self->widths[i] = RP_MAX(self->widths[i], (int)self->cells[i].n);
	}
	add_row(self, NULL);
	if (self->markdown)
		rp_buf_adds(&self->text, "|:--|--:|--:|--:|--:|--:|:--|\n");
	for (size_t row = 0; row < self->rows.n; row++)
		add_row(self, self->rows.v[row]);
	rp_buf_addc(&self->text, '\n');
	if (hidden)
		rp_buf_printf(&self->text, "%zu more row%s left out; --all shows every row.\n",
		              hidden, hidden == 1 ? " is" : "s are");
}

static void
add_headline(struct printer *self)
{
	const struct rp_comparison *comparison = self->comparison;
	struct rp_buf *text = &self->text;
	const char *bold = self->markdown ? "**" : "";
	size_t count = comparison->regressions;

	rp_buf_adds(text, bold);
	if (self->runs->incomplete)
		rp_buf_adds(text, "INCOMPLETE input, so no verdict.");
	else if (count)
		rp_buf_printf(text, "REGRESSION in %zu path%s.", count, count == 1 ? "" : "s");
	else
		rp_buf_adds(text, "No regression.");
	rp_buf_printf(text, "%s The run's ", bold);
	rp_buf_add_visible(&self->name, rp_str(self->runs->options.metric));
	add_name(self, text);
	rp_buf_adds(text, " went from ");
	add_amount(self, text, comparison->length.was);
	rp_buf_adds(text, " to ");
	add_amount(self, text, comparison->length.now);
	if (self->runs->unit.n && !self->runs->is_time) {
		rp_buf_addc(text, ' ');
		rp_show(&self->name, rp_buf_str(&self->runs->unit));
		add_name(self, text);
	}
	rp_buf_adds(text, " (");
	add_percent(text, rp_growth(comparison->length), comparison->length.was);
	rp_buf_adds(text, ").\n\n");
}

static void
add_method(struct printer *self)
{
	const struct rp_comparison *comparison = self->comparison;
	int64_t was = rp_rankset_count(&rp_runs_of(self->runs, RP_BASE)->ranks),
	        now = rp_rankset_count(&rp_runs_of(self->runs, RP_NEW)->ranks);
	struct rp_buf *text = &self->text;

	rp_buf_printf(text, "%s over %" PRId64 " rank%s",
	              self->runs->options.by == RP_BY_MAX ? "Maxima" : "Averages", was,
	              was == 1 ? "" : "s");
	if (was != now)
		rp_buf_printf(text, " before and %" PRId64 " after", now);
	if (comparison->usual.threshold > 0 || comparison->usual.floor > 0)
		rp_buf_printf(text, "; a change counts from %g%% of its path and %g%% of the run",
		              comparison->usual.threshold, comparison->usual.floor);
	else
		rp_buf_adds(text, "; any change counts");
	if (comparison->limits_file) {
		rp_buf_adds(text, ", or as in ");
		rp_buf_add_visible(&self->name, rp_str(comparison->limits_file));
		add_name(self, text);
	}
	rp_buf_adds(text, ".\n");
}

static void
add_ignored(struct printer *self)
{
	size_t count = self->comparison->ignored.n;

	for (size_t i = 0; i < RP_MIN(count, IGNORED_SHOWN); i++) {
		rp_buf_adds(&self->text, i ? ", " : "Ignored: ");
		add_path(self, &self->text, self->comparison->ignored.v[i]->node, RP_TOTAL);
	}
	if (count > IGNORED_SHOWN)
		rp_buf_printf(&self->text, " and %zu more", count - IGNORED_SHOWN);
	rp_buf_adds(&self->text, count ? ".\n" : "");
}

static void
add_test(struct rp_buf *out, const struct rp_comparison *comparison)
{
	const size_t *count = comparison->runs->count;

	if (count[RP_BASE] + count[RP_NEW] == RP_SIDES) {
		if (!comparison->runs->is_count)
			rp_buf_adds(out, "One run a side is too few to tell a change from noise.");
		return;
	}
	rp_buf_printf(out, "Medians of %zu and %zu runs", count[RP_BASE], count[RP_NEW]);
	if (comparison->tested)
		rp_buf_printf(out, ", with a rank test at %g over %zu comparison%s.",
		              comparison->alpha, comparison->tests,
		              comparison->tests == 1 ? "" : "s");
	else if (comparison->runs->is_count)
		rp_buf_addc(out, '.');
	else
		rp_buf_printf(out, ": too few to tell a change from noise, which takes %zu a side.",
		              comparison->runs_needed);
}

void
rp_print_changes(struct rp_writer *out, const struct rp_comparison *comparison, bool markdown,
                 bool all)
{
	struct printer self = {out, comparison, comparison->runs, .markdown = markdown};

	for (size_t i = 0, unblamed = 0; i < comparison->rows.n; i++) {
		const struct rp_change *row = comparison->rows.v[i];

		if (all ||
		    (row->blame == RP_UNBLAMED ? unblamed++ < UNBLAMED_SHOWN : i < ROWS_SHOWN))
			*RP_PUSH(self.rows) = row;
	}
	add_headline(&self);
	if (self.rows.n)
		add_table(&self);
	add_method(&self);
	add_ignored(&self);
	add_test(&self.text, comparison);
	if (!rp_str_ends(rp_buf_str(&self.text), "\n"))
		rp_buf_addc(&self.text, '\n');
	rp_write_buf(out, &self.text);
	for (int i = 0; i < COLUMNS; i++)
		rp_buf_free(&self.cells[i]);
	rp_buf_free(&self.text);
	rp_buf_free(&self.path);
	rp_buf_free(&self.name);
	free(self.rows.v);
}
