/* Prints a profile as aligned tables that fit a terminal: thresh-report --table. */
#include <inttypes.h>

#include "calltree/frame_names.h"
#include "calltree/function_frames.h"
#include "profile/hot_spots.h"
#include "profile/print_profile.h"
#include "profile/short_names.h"
#include "text/units.h"

enum {
	HOT_SHOWN = 10,
	IMBALANCES_SHOWN = 5,
	NARROW = 100,     /* below this width, one space separates the columns */
	LEAST_NAME = 16,  /* a caller is left out rather than cut to less */
	LONGEST_NAME = 60 /* of a function that shares its line */
};

/* A callee joins its caller's line if it has this share of the caller's cost. */
#define CHAINED 0.97

#define ARROW " > "
#define ELIDED "..."

enum column { FIRST, AVERAGE, MAXIMUM, SLOWEST, CALLS, BYTES, COLUMNS };

/* One line of a table. Its frames, outermost first, are a part of the printer's. */
struct line {
	const struct rp_row *row;
	size_t first, count;
	uint32_t indent;
	bool is_own;
};

enum table { HOT, IMBALANCE, TREE };

struct printer {
	struct rp_writer *out;
	const struct rp_breakdown *breakdown;
	const struct rp_table_layout *layout;
	enum table table;
	bool ends_in_mpi; /* the line at hand */
	RP_ARRAY(struct line) lines;
	RP_ARRAY(struct rp_frame) frames;
	struct rp_buf text, cells[COLUMNS], name, shown, tail;
};

static void
add_amount(const struct printer *self, struct rp_buf *out, double amount)
{
	if (self->breakdown->is_time) {
		rp_add_seconds(out, amount);
	} else {
		rp_format_prefixed(out, amount);
		out->n--;
	}
}

/* Fills the cells of a line or, if that is NULL, of the headings. */
static void
fill_cells(struct printer *self, const struct line *line)
{
	static const char *const headings[COLUMNS] = {"share",   "average", "maximum",
	                                              "slowest", "calls",   "bytes"};
	const struct rp_row *row = line ? line->row : NULL;
	struct rp_buf *cells = self->cells;

	for (int i = 0; i < COLUMNS; i++) {
		cells[i].n = 0;
		if (!row)
			rp_buf_adds(&cells[i],
			            i == FIRST && self->table == IMBALANCE ? "lost" : headings[i]);
	}
	if (!row)
		return;
	if (self->table == IMBALANCE)
		add_amount(self, &cells[FIRST], row->max - row->average);
	else
		rp_buf_printf(&cells[FIRST], "%.1f%%", row->share);
	add_amount(self, &cells[AVERAGE], row->average);
	add_amount(self, &cells[MAXIMUM], row->max);
	rp_buf_printf(&cells[SLOWEST], row->maxrank < 0 ? "?" : "rank %d", row->maxrank);
	if (row->calls && self->table != IMBALANCE)
		rp_buf_add_number(&cells[CALLS], row->calls);
	if (row->bytes && self->table != IMBALANCE) {
		rp_format_prefixed(&cells[BYTES], (double)row->bytes);
		cells[BYTES].p[cells[BYTES].n - 1] = 'B';
	}
}

/* Puts the frame into `name`, in at most ROOM columns. */
static struct rp_str
fit_frame(struct printer *self, struct rp_frame frame, size_t room, bool with_place)
{
	enum rp_frame_class class = rp_frame_class_of(frame);
	struct rp_buf *name = &self->name, *shown = &self->shown;
	size_t place = with_place && rp_place_is_worth_showing(self->breakdown, frame)
	                   ? rp_str_basename(frame.place).n + strlen(" at ")
	                   : 0;

	if (room < place + RP_MIN(frame.name.n, LEAST_NAME))
		place = 0;
	name->n = shown->n = 0;
	rp_show(shown, frame.name);
	if (class >= RP_FRAME_FILE_IO)
		rp_buf_printf(name, "(%s%s)", class == RP_FRAME_WAITING ? "waiting: " : "",
		              rp_buf_cstr(shown));
	if (class >= RP_FRAME_FILE_IO && name->n <= room)
		return rp_buf_str(name);
	name->n = 0;
	if (!self->layout->width ||
	    (class == RP_FRAME_MEASURED && rp_columns_of(rp_buf_str(shown)) <= room - place))
		rp_buf_add(name, rp_buf_str(shown));
	else
		rp_add_short_name(name, rp_buf_str(shown), room - place);
	if (place) {
		rp_buf_adds(name, " at ");
		rp_show(name, rp_str_basename(frame.place));
	}
	return rp_buf_str(name);
}

static void
prepend(struct rp_buf *text, struct rp_str more)
{
	rp_buf_room(text, more.n);
	memmove(text->p + more.n, text->p, text->n);
	memcpy(text->p, more.p, more.n);
	text->n += more.n;
}

/* A hot line in a library is known by the line that called it. An MPI call names that itself. */
static bool
shows_callers_line(const struct printer *self, bool is_important)
{
	return self->layout->shows_lines &&
	       (self->table != HOT || (is_important && !self->ends_in_mpi));
}

/* Puts FRAME before the tail if it fits ROOM. Only an IMPORTANT one is cut to make it fit. */
static bool
prepend_caller(struct printer *self, struct rp_frame frame, size_t room, bool is_important)
{
	size_t taken = rp_columns_of(rp_buf_str(&self->tail)) + strlen(ARROW);
	size_t left = room - RP_MIN(taken, room);
	struct rp_str name =
	    fit_frame(self, frame,
	              is_important ? RP_MIN(RP_MAX(left, LEAST_NAME), LONGEST_NAME) : LONGEST_NAME,
	              shows_callers_line(self, is_important));

	if (rp_columns_of(name) > left)
		return false;
	prepend(&self->tail, RP_STR(ARROW));
	prepend(&self->tail, name);
	return true;
}

/* The last frame that means something to the user; if there is none, the last of all. */
static size_t
last_known_frame(const struct rp_frame *frames, size_t count)
{
	for (size_t i = count; i-- > 0;)
		if (rp_frame_class_of(frames[i]) < RP_FRAME_SYSTEM &&
		    !rp_str_is(frames[i].name, ELIDED) && !rp_unnamed_function_module(frames[i]).n)
			return i;
	return count - 1;
}

/*
 * Adds the last frame and as many callers as fit. A line that ends in a system library or in
 * unnamed code must name the user's function, so it drops the frames in between.
 */
static void
add_chain(struct printer *self, const struct rp_frame *frames, size_t count, size_t room)
{
	size_t at = count - 1, user = last_known_frame(frames, count);
	bool is_mpi = self->ends_in_mpi = rp_frame_is_mpi(frames[at]);

	self->tail.n = 0;
	rp_buf_add(&self->tail,
	           fit_frame(self, frames[at], user < at ? room / 2 : room,
	                     !is_mpi || !at ||
	                         room > 2 * LEAST_NAME + frames[at].place.n + frames[at].name.n));
	if (user + 1 < at) {
		size_t needs =
		    rp_columns_of(fit_frame(self, frames[user], room / 2, true)) + strlen(ARROW);

		while (user + 1 < at &&
		       prepend_caller(self, frames[at - 1], room - RP_MIN(needs, room), false))
			at--;
		at = user + 1;
	}
	if (at && (user < count - 1 || is_mpi))
		at -= prepend_caller(self, frames[at - 1], room, true);
	while (at && prepend_caller(
	                 self, frames[at - 1],
	                 at > 1 && self->table == TREE ? room - strlen("..." ARROW) : room, false))
		at--;
	if (at && self->table == TREE && !rp_str_is(frames[at].name, ELIDED) &&
	    rp_columns_of(rp_buf_str(&self->tail)) + strlen("..." ARROW) <= room) {
		prepend(&self->tail, RP_STR("..." ARROW));
		if (at > 1 && !rp_str_is(frames[0].name, ELIDED))
			prepend_caller(self, frames[0], room, false);
	}
	rp_buf_add(&self->text, rp_buf_str(&self->tail));
}

static bool
is_named_function(struct rp_frame frame)
{
	return rp_frame_class_of(frame) == RP_FRAME_FUNCTION &&
	       !rp_unnamed_function_module(frame).n;
}

/* If some function has a name, puts "..." for the callers that have none. Returns the new count. */
static size_t
elide_unnamed(struct rp_frame *frames, size_t count)
{
	size_t named = 0, kept = 0;

	while (named < count && !is_named_function(frames[named]))
		named++;
	if (named == count)
		return count;
	for (size_t i = 0; i < count; i++)
		if (i == count - 1 || !rp_unnamed_function_module(frames[i]).n)
			frames[kept++] = frames[i];
		else if (!kept || !rp_str_is(frames[kept - 1].name, ELIDED))
			frames[kept++] = (struct rp_frame){.name = RP_STR(ELIDED)};
	return kept;
}

static void
add_label(struct printer *self, const struct line *line, size_t room)
{
	struct rp_frame *frames = self->frames.v + line->first;
	size_t indent = RP_MIN((size_t)line->indent * (room < NARROW / 2 ? 1 : 2), room / 2);
	const char *suffix = line->is_own && line->count ? " (own)" : "";

	rp_buf_printf(&self->text, "%*s", (int)indent, "");
	if (line->count)
		add_chain(self, frames,
		          self->layout->width ? elide_unnamed(frames, line->count) : line->count,
		          room - indent - strlen(suffix));
	else
		rp_buf_adds(&self->text, rp_root_name(line->is_own));
	rp_buf_adds(&self->text, suffix);
}

/* Prints the lines that were added, and forgets them. A column without figures is left out. */
static void
print_lines(struct printer *self, const char *title, const char *last_heading)
{
	size_t width = self->layout->width ? (size_t)self->layout->width : SIZE_MAX / 2;
	size_t widths[COLUMNS] = {0}, gap = width < NARROW ? 1 : 2, used = 2 - gap;

	for (size_t i = 0; i <= self->lines.n; i++) {
		fill_cells(self, i < self->lines.n ? &self->lines.v[i] : NULL);
		for (int column = 0; column < COLUMNS; column++)
			if (i < self->lines.n || widths[column])
				widths[column] = RP_MAX(widths[column], self->cells[column].n);
	}
	for (int column = 0; column < COLUMNS; column++)
		used += widths[column] ? widths[column] + gap : 0;
	if (self->lines.n)
		rp_buf_printf(&self->text, "\n%s:\n", title);
	for (size_t i = 0;
	     self->lines.n && i <= self->lines.n && rp_write_buf(self->out, &self->text); i++) {
		fill_cells(self, i ? &self->lines.v[i - 1] : NULL);
		for (int column = 0; column < COLUMNS; column++)
			if (widths[column])
				rp_buf_printf(&self->text, "%*s",
				              (int)(widths[column] + (column ? gap : 0)),
				              rp_buf_cstr(&self->cells[column]));
		rp_buf_adds(&self->text, "  ");
		if (i)
			add_label(self, &self->lines.v[i - 1],
			          RP_MAX(width, used + 2 * (size_t)LEAST_NAME) - used);
		else
			rp_buf_adds(&self->text, last_heading);
		rp_buf_addc(&self->text, '\n');
	}
	self->lines.n = self->frames.n = 0;
}

static void
begin_line(struct printer *self, const struct rp_row *row, uint32_t indent, bool is_own)
{
	*RP_PUSH(self->lines) = (struct line){row, self->frames.n, 0, indent, is_own};
}

static void
extend_line(struct printer *self, struct rp_frame frame)
{
	*RP_PUSH(self->frames) = frame;
	self->lines.v[self->lines.n - 1].count++;
}

static void
print_hot_spots(struct printer *self)
{
	const struct rp_time_summary *summary = &self->breakdown->summary;
	rp_hot_spots spots = rp_hot_spots_find(self->breakdown);
	bool has_functions = summary->sample_rate || summary->has_functions;

	self->table = HOT;
	for (size_t i = 0; i < spots.n && (self->layout->is_flat || i < HOT_SHOWN); i++) {
		begin_line(self, spots.v[i].row, 0, !spots.v[i].depth);
		for (size_t j = 0; j < spots.v[i].depth; j++)
			extend_line(self, spots.v[i].frames[j]);
	}
	print_lines(self,
	            !has_functions ? "HOTTEST REGIONS AND CALLS (without what they call)"
	            : self->layout->shows_lines ? "HOTTEST LINES (without what they call)"
	                                        : "HOTTEST FUNCTIONS (without what they call)",
	            has_functions ? "caller > function" : "caller > name");
	free(spots.v);
}

static void
print_imbalance(struct printer *self)
{
	const struct rp_breakdown *breakdown = self->breakdown;
	double explained = 0;

	self->table = IMBALANCE;
	for (size_t i = 0; i < breakdown->imbalances.n && self->lines.n < IMBALANCES_SHOWN; i++) {
		const struct rp_imbalance *loss = &breakdown->imbalances.v[i];
		size_t first = self->frames.n;

		if (loss->in_mpi || loss->row.max - loss->row.average <
		                        self->layout->threshold / 100 * breakdown->total)
			continue;
		explained += loss->row.max - loss->row.average;
		begin_line(self, &loss->row, 0, loss->is_own);
		for (uint32_t node = loss->row.node; node != RP_ROOT;
		     node = rp_tree_parent(breakdown->paths, node))
			extend_line(self, rp_frame_split(rp_tree_frame(breakdown->paths, node)));
		for (size_t last = self->frames.n; first + 1 < last; first++, last--) {
			struct rp_frame inner = self->frames.v[first];

			self->frames.v[first] = self->frames.v[last - 1];
			self->frames.v[last - 1] = inner;
		}
	}
	print_lines(self, "IMBALANCE (work that others wait for; lost is maximum less average)",
	            "path");
	if (breakdown->has_summary && breakdown->ranks > 1 &&
	    breakdown->summary.share[RP_IN_MPI] >= 20 &&
	    explained < breakdown->summary.average[RP_IN_MPI] / 2)
		rp_buf_adds(
		    &self->text,
		    "\nImbalance over the whole run does not explain the time in MPI. To see who waits\n"
		    "for whom, measure with trace-run --trace and use wait-report.\n");
}

/* Whether the row after ROW, up to END, is its only callee and says all that ROW would. */
static bool
continues_chain(const struct printer *self, const struct rp_row *row, const struct rp_row *end)
{
	const struct rp_row *callee = row + 1;

	return callee < end && callee->depth > row->depth && row->shown_children == 1 &&
	       (!self->layout->depth || callee->depth <= (uint32_t)self->layout->depth) &&
	       callee->average >= CHAINED * row->average && callee->max >= CHAINED * row->max &&
	       (!row->calls || row->calls == callee->calls);
}

static void
print_tree(struct printer *self)
{
	const rp_rows *rows = &self->breakdown->rows[RP_DOWN];
	uint32_t *indents = rp_alloc(rows->n + 1, sizeof(*indents)); /* of a row's callees */
	bool is_chained = false;

	self->table = TREE;
	for (size_t i = 0; i < rows->n; i++) {
		const struct rp_row *row = &rows->v[i];

		if (self->layout->depth && row->depth > (uint32_t)self->layout->depth)
			continue;
		if (!is_chained)
			begin_line(self, row, indents[row->parent], false);
		extend_line(self, row->frame);
		self->lines.v[self->lines.n - 1].row = row;
		indents[i + 1] = self->lines.v[self->lines.n - 1].indent + 1;
		is_chained = continues_chain(self, row, rows->v + rows->n);
	}
	print_lines(self, "CALL TREE (with what they call)", "path");
	free(indents);
}

static void
add_heading(struct printer *self)
{
	const struct rp_breakdown *breakdown = self->breakdown;
	struct rp_buf *text = &self->text;

	if (breakdown->has_summary) {
		rp_buf_adds(text, "Run time ");
	} else {
		rp_buf_adds(text, "Metric ");
		rp_show(text, breakdown->metric);
		rp_buf_adds(text, ": at most ");
	}
	add_amount(self, text, breakdown->total);
	if (!breakdown->is_time && breakdown->unit.n) {
		rp_buf_addc(text, ' ');
		rp_show(text, breakdown->unit);
	}
	rp_buf_printf(text, " on %s%" PRId64 " rank%s",
	              breakdown->has_summary || breakdown->ranks == 1 ? "" : "one of ",
	              breakdown->ranks, breakdown->ranks == 1 ? "" : "s");
	if (breakdown->has_summary && breakdown->summary.sample_rate)
		rp_buf_printf(text, ", sampled %g times a second", breakdown->summary.sample_rate);
	rp_buf_adds(text, ".\n");
}

void
rp_print_times_table(struct rp_writer *out, const struct rp_breakdown *breakdown,
                     const struct rp_table_layout *layout)
{
	struct printer self = {out, breakdown, .layout = layout};

	add_heading(&self);
	rp_add_lost_ranks(&self.text, breakdown);
	rp_add_time_summary(&self.text, breakdown);
	print_hot_spots(&self);
	print_imbalance(&self);
	if (!layout->is_flat)
		print_tree(&self);
	rp_add_unfinished(&self.text, breakdown);
	rp_write_buf(out, &self.text);
	for (int i = 0; i < COLUMNS; i++)
		rp_buf_free(&self.cells[i]);
	rp_buf_free(&self.text);
	rp_buf_free(&self.name);
	rp_buf_free(&self.shown);
	rp_buf_free(&self.tail);
	free(self.lines.v);
	free(self.frames.v);
}
