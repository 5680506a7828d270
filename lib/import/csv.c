/* The CSV that trace-export writes, also after a spreadsheet or a database has written it again. */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "calltree/foreign_frames.h"
#include "import/common.h"
#include "import/input.h"
#include "io/sniff.h"

/* How many digits of a number survive in a spreadsheet, or in a double. */
enum { KEPT_DIGITS = 15 };

/* The other columns repeat parts of these. */
static const char *const wanted[RP_COLUMNS] = {"kind", "id", "time", "value", "path", "attrs"};

struct importer {
	struct rp_import *import;
	size_t width, places[RP_COLUMNS]; /* from 1 */
	struct rp_buf cells[RP_COLUMNS], cell, path, attrs, line;
	char separator;
	bool may_have_title;
	uint64_t long_times, round_times; /* past the kept digits, round ones have only zeros */
};

/* Takes a cell and its separator off *LINE. Says in *MORE whether another follows. */
static bool
take_cell(struct importer *self, struct rp_str *line, bool *more)
{
	bool quoted = rp_str_skip(line, "\"");
	const char *end;

	self->cell.n = 0;
	while (quoted) {
		if (!(end = memchr(line->p, '"', line->n)))
			return false;
		rp_buf_add(&self->cell, rp_str_between(line->p, end));
		*line = rp_str_between(end + 1, line->p + line->n);
		if ((quoted = rp_str_skip(line, "\"")))
			rp_buf_addc(&self->cell, '"');
	}
	*more = memchr(line->p, self->separator, line->n);
	rp_buf_add(&self->cell, rp_str_cut(line, self->separator));
	return true;
}

static bool
is_named(struct rp_str cell, const char *name)
{
	return cell.n == strlen(name) && strncasecmp(cell.p, name, cell.n) == 0;
}

static bool
take_header(struct importer *self, struct rp_str line)
{
	self->separator = rp_str_find(line, "\t") ? '\t' : rp_str_find(line, ";") ? ';' : ',';
	for (bool more = true; more && take_cell(self, &line, &more);) {
		self->width++;
		for (int i = 0; i < RP_COLUMNS; i++)
			if (is_named(rp_str_trim(rp_buf_str(&self->cell)), wanted[i]))
				self->places[i] = self->width;
	}
	for (int i = 0; i < RP_COLUMNS; i++)
		if (!self->places[i])
			return rp_error("%s: the header has no column '%s'", self->import->path,
			                wanted[i]);
	return true;
}

static const char *
split_row(struct importer *self, struct rp_str line)
{
	size_t count = 0;

	for (bool more = true; more;) {
		if (!take_cell(self, &line, &more))
			return "a quote is not closed";
		count++;
		for (int i = 0; i < RP_COLUMNS; i++)
			if (self->places[i] == count) {
				self->cells[i].n = 0;
				rp_buf_add(&self->cells[i], rp_str_trim(rp_buf_str(&self->cell)));
			}
	}
	return count == self->width ? NULL : "the row does not have as many cells as the header";
}

/* pandas writes 5.0 in a column that has empty cells. Longer numbers have lost digits by then. */
static void
drop_point(struct rp_str *number)
{
	if (number->n <= KEPT_DIGITS + strlen(".0") && number->n > strlen(".0"))
		rp_str_chop(number, ".0");
}

static void
note_rounding(struct importer *self, struct rp_str time)
{
	if (time.n <= KEPT_DIGITS + 2)
		return;
	self->long_times++;
	self->round_times += strspn(time.p + KEPT_DIGITS, "0") == time.n - KEPT_DIGITS;
}

static const char *
check_row(const struct rp_str *cells)
{
	struct rp_id id;
	int64_t time;
	rp_sum value = 0;

	if (cells[RP_COLUMN_TIME].n && !rp_parse_int64(cells[RP_COLUMN_TIME], &time))
		return "the time is not a 64-bit integer; a spreadsheet may have rounded or formatted it";
	if (cells[RP_COLUMN_VALUE].n && !rp_parse_sum(cells[RP_COLUMN_VALUE], &value))
		return "the value is not an integer; a spreadsheet may have rounded or formatted it";
	if ((value < INT64_MIN || value > INT64_MAX) &&
	    !rp_kind_may_be_wide(rp_kind_of(cells[RP_COLUMN_KIND])))
		return "the value is out of range: it must fit 64 bits";
	if (value < 0 && rp_str_is(cells[RP_COLUMN_KIND], "span"))
		return "the value of a span cannot be negative";
	if (cells[RP_COLUMN_PATH].n > RP_MAX_DEPTH &&
	    rp_path_depth(cells[RP_COLUMN_PATH]) > RP_MAX_DEPTH)
		return "the path is deeper than the limit of 65536 frames";
	if (!cells[RP_COLUMN_KIND].n ||
	    strspn(cells[RP_COLUMN_KIND].p, "abcdefghijklmnopqrstuvwxyz0123456789_-") <
	        cells[RP_COLUMN_KIND].n)
		return "the kind is not a word in lower case, such as span or prof";
	return cells[RP_COLUMN_ID].n ? rp_id_parse(&id, cells[RP_COLUMN_ID]) : NULL;
}

static bool
take_line(void *context, struct rp_str line, struct rp_place place)
{
	struct importer *self = context;
	struct rp_str cells[RP_COLUMNS];
	const char *fault;
	size_t blank = 0;

	while (blank < line.n && strchr(",; \t", line.p[blank]))
		blank++;
	if (blank == line.n)
		return true;
	if (!self->width)
		return (self->may_have_title && !rp_is_csv_header(line)) || take_header(self, line);
	fault = split_row(self, line);
	for (int i = 0; i < RP_COLUMNS; i++)
		cells[i] = (struct rp_str){rp_buf_cstr(&self->cells[i]), self->cells[i].n};
	drop_point(&cells[RP_COLUMN_TIME]);
	drop_point(&cells[RP_COLUMN_VALUE]);
	if (fault || (fault = check_row(cells)))
		return rp_intake_bad_line(self->import->intake, place, fault);
	note_rounding(self, cells[RP_COLUMN_TIME]);
	self->path.n = self->attrs.n = self->line.n = 0;
	rp_path_reescape(&self->path, cells[RP_COLUMN_PATH]);
	rp_attrs_reescape(&self->attrs, cells[RP_COLUMN_ATTRS]);
	cells[RP_COLUMN_PATH] = rp_buf_str(&self->path);
	cells[RP_COLUMN_ATTRS] = rp_buf_str(&self->attrs);
	for (int i = 0; i < RP_COLUMNS; i++) {
		rp_buf_add(&self->line, cells[i].n ? cells[i] : RP_STR("-"));
		rp_buf_addc(&self->line, i + 1 < RP_COLUMNS ? '\t' : '\n');
	}
	if (self->line.n > RP_MAX_LINE + 1)
		return rp_refuse_length(place, "record");
	if (rp_str_ends(rp_buf_str(&self->line), RP_BEGIN_LINE "\n") ||
	    rp_str_ends(rp_buf_str(&self->line), RP_END_LINE "\n"))
		return rp_intake_bad_line(self->import->intake, place,
		                          "the attrs are not key=value");
	return rp_write_buf(self->import->out, &self->line);
}

bool
rp_import_csv(struct rp_import *import)
{
	struct importer self = {.import = import,
	                        .may_have_title =
	                            import->source && rp_is_csv(rp_peek_head(import->source))};
	bool ok = rp_read_lines(import, take_line, &self) &&
	          (self.width || rp_found_nothing(import, "header"));

	if (self.long_times > 1 && self.round_times == self.long_times)
		rp_warn(
		    "%s: all times end in zeros; a spreadsheet may have rounded them to %d digits",
		    import->path, KEPT_DIGITS);
	for (int i = 0; i < RP_COLUMNS; i++)
		rp_buf_free(&self.cells[i]);
	rp_buf_free(&self.cell);
	rp_buf_free(&self.path);
	rp_buf_free(&self.attrs);
	rp_buf_free(&self.line);
	return ok;
}
