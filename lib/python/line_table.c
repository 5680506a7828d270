/* The three formats of line tables, from CPython's lnotab_notes.txt and locations.md. */
#include "python/line_table.h"

static unsigned
take_byte(struct rp_str *table)
{
	unsigned byte = table->n ? (unsigned char)*table->p : 0;

	*table = rp_str_from(*table, table->n > 0);
	return byte;
}

static int
take_signed_byte(struct rp_str *table)
{
	unsigned byte = take_byte(table);

	return byte < 0x80 ? (int)byte : (int)byte - 0x100;
}

/* Pairs of steps, in bytecode and in lines, to where a new line starts. */
static bool
search_lnotab(struct rp_str table, int64_t offset, struct rp_python_span *span)
{
	while (table.n && (offset -= take_byte(&table)) >= 0)
		span->line += take_signed_byte(&table);
	return true;
}

/* Pairs of a range's length and the step to its line. */
static bool
search_ranges(struct rp_str table, int64_t offset, struct rp_python_span *span)
{
	enum { NO_LINE = -128 };

	while (table.n) {
		int step;

		offset -= take_byte(&table);
		step = take_signed_byte(&table);
		span->line += step == NO_LINE ? 0 : step;
		if (offset < 0) {
			span->line = step == NO_LINE ? 0 : span->line;
			return true;
		}
	}
	return false;
}

static int64_t
take_varint(struct rp_str *table)
{
	int64_t number = 0;

	for (int shift = 0; shift < 36; shift += 6) {
		unsigned byte = take_byte(table);

		number |= (int64_t)(byte & 63) << shift;
		if (!(byte & 64))
			break;
	}
	return number;
}

static int64_t
take_signed_varint(struct rp_str *table)
{
	int64_t number = take_varint(table);

	return number & 1 ? -(number >> 1) : number >> 1;
}

/* Takes the rest of an entry of the given FORM, and moves *LINE on. */
static struct rp_python_span
take_location(struct rp_str *table, unsigned form, int64_t *line)
{
	enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NOWHERE = 15 };
	struct rp_python_span span = {0};

	if (form == NOWHERE)
		return span;
	if (form >= NO_COLUMNS)
		*line += take_signed_varint(table);
	else if (form > SAME_LINE)
		*line += form - SAME_LINE;
	span.line = span.end_line = *line;
	if (form == NO_COLUMNS) {
		span.end_line = 0;
	} else if (form == LONG) {
		span.end_line += take_varint(table);
		span.column = take_varint(table) - 1;
		span.end_column = take_varint(table) - 1;
	} else if (form >= SAME_LINE) {
		span.column = take_byte(table);
		span.end_column = take_byte(table);
	} else {
		unsigned byte = take_byte(table);

		span.column = form << 3 | (byte >> 4 & 7);
		span.end_column = span.column + (byte & 15);
	}
	return span;
}

/* Each entry starts with a byte that has its form and the number of 2-byte code units it covers. */
static bool
search_locations(struct rp_str table, int64_t offset, struct rp_python_span *span)
{
	int64_t line = span->line;

	while (table.n) {
		unsigned first = take_byte(&table);

		*span = take_location(&table, first >> 3 & 15, &line);
		if ((offset -= 2 * ((first & 7) + 1)) < 0)
			return true;
	}
	return false;
}

bool
rp_python_find_span(enum rp_python_line_format format, struct rp_str table, int first_line,
                    int64_t offset, struct rp_python_span *span)
{
	*span = (struct rp_python_span){.line = first_line};
	if (format == RP_LNOTAB)
		return search_lnotab(table, offset, span);
	return (format == RP_LINE_RANGES ? search_ranges : search_locations)(table, offset, span);
}
