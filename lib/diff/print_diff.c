/* Prints a comparison as a table, in plain text or Markdown. */
#include <inttypes.h>
#include <math.h>

#include "diff/print_cells.h"
#include "diff/print_diff.h"
#include "text/units.h"

enum { ROWS_SHOWN = 50, UNBLAMED_SHOWN = 10, IGNORED_SHOWN = 5 };

const char *
rp_blame_name(enum rp_blame blame)
{
	static const char *const names[RP_BLAMES] = {"cause",  "worse", "waiting", "uncertain",
	                                             "better", NULL,    "ignored"};

	return names[blame];
}

const char *
rp_presence_name(enum rp_presence presence)
{
	static const char *const names[RP_PRESENCES] = {NULL, "appeared", "vanished"};

	return names[presence];
}

struct printer {
	const struct rp_comparison *comparison;
	const struct rp_runs *runs;
	bool markdown;
	RP_ARRAY(const struct rp_change *) rows;
	struct rp_buf text, name;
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
	rp_add_users_text(out, rp_buf_str(&self->name), self->markdown);
	self->name.n = 0;
}

static void
add_row(const struct printer *self, struct rp_cell_table *table, const struct rp_change *row)
{
	struct rp_buf *change;

	rp_buf_adds(rp_next_cell(table),
	            row->blame == RP_UNBLAMED ? "-" : rp_blame_name(row->blame));
	add_amount(self, rp_next_cell(table), row->shown.was);
	add_amount(self, rp_next_cell(table), row->shown.now);
	change = rp_next_cell(table);
	if (row->presence != RP_IN_BOTH)
		rp_buf_adds(change, rp_presence_name(row->presence));
	else if (row->shown.was > 0)
		add_percent(change, rp_growth(row->shown), row->shown.was);
	else
		rp_buf_adds(change, "from 0");
	add_percent(rp_next_cell(table), rp_growth(row->shown), self->comparison->length.was);
	rp_add_rank_cell(rp_next_cell(table), row->shown.rank);
	rp_add_path_cell(rp_next_cell(table), self->runs, row->node, row->figure, self->markdown);
}

static void
add_table(struct printer *self)
{
	static const char *const headings[] = {"verdict", "before", "after", "change",
	                                       "of run",  "rank",   "path"};
	struct rp_cell_table table = {"lrrrrrl", .markdown = self->markdown};
	size_t hidden = self->comparison->rows.n - self->rows.n;

	for (size_t i = 0; i < RP_COUNT(headings); i++)
		rp_buf_adds(rp_next_cell(&table), headings[i]);
	for (size_t row = 0; row < self->rows.n; row++)
		add_row(self, &table, self->rows.v[row]);
	rp_print_cell_table(&self->text, &table);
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
add_sampling(struct printer *self)
{
	if (self->runs->hides_functions)
		rp_buf_adds(
		    &self->text,
		    "Only some runs are sampled, so regions and MPI calls are compared, and not functions.\n");
	else if (self->runs->sample_rate && self->runs->is_time)
		rp_buf_printf(
		    &self->text,
		    "A function's change must also be beyond the noise of %g samples a second.\n",
		    self->runs->sample_rate);
}

static void
add_ignored(struct printer *self)
{
	size_t count = self->comparison->ignored.n;

	for (size_t i = 0; i < RP_MIN(count, IGNORED_SHOWN); i++) {
		rp_buf_adds(&self->text, i ? ", " : "Ignored: ");
		rp_add_path_cell(&self->text, self->runs, self->comparison->ignored.v[i]->node,
		                 RP_TOTAL, self->markdown);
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
	struct printer self = {comparison, comparison->runs, .markdown = markdown};

	for (size_t i = 0, unblamed = 0; i < comparison->rows.n; i++) {
		const struct rp_change *row = comparison->rows.v[i];

		if (all ||
		    (row->blame == RP_UNBLAMED ? unblamed++ < UNBLAMED_SHOWN : i < ROWS_SHOWN))
			*RP_PUSH(self.rows) = row;
	}
	add_headline(&self);
	if (self.rows.n)
		add_table(&self);
	rp_add_gaps_of_runs(&self.text, self.runs, markdown);
	add_method(&self);
	add_sampling(&self);
	add_ignored(&self);
	add_test(&self.text, comparison);
	if (!rp_str_ends(rp_buf_str(&self.text), "\n"))
		rp_buf_addc(&self.text, '\n');
	rp_write_buf(out, &self.text);
	rp_buf_free(&self.text);
	rp_buf_free(&self.name);
	free(self.rows.v);
}
