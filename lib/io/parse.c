/* Parses the lines of a block into records, and checks those that the fast path does not take. */
#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "io/fastpath.h"

enum { QUOTED = 60, ID_CACHE_BYTES = 4 << 20, UNCACHED_IDS = 1 << 18, USEFUL_LINES = 8 };

#define MID_LINE_RETURN "a carriage return is in the middle of a line; lines end with a newline"

struct rp_table *
rp_id_cache_create(void)
{
	return rp_table_create(sizeof(struct rp_known_id));
}

void
rp_block_start(struct rp_block *block)
{
	block->next = block->text.p;
	block->end = block->text.p + block->text.n;
	block->stop = block->stops_end = block->stops;
	block->cached_lines += block->lines;
	block->lines = block->begins = block->ends = 0;
	block->sniffed = block->failed = false;
	memset(block->seen, 0, sizeof(block->seen));
}

bool
rp_reject(const struct rp_record *rec, const char *format, ...)
{
	struct rp_buf why = {0};
	va_list args;

	va_start(args, format);
	rp_buf_vprintf(&why, format, args);
	va_end(args);
	rp_block_bad_line(rec->block, false, rp_buf_cstr(&why));
	rp_buf_free(&why);
	return false;
}

static bool
parse_unusual_number(const struct rp_record *rec, enum rp_column column, int64_t *number)
{
	const char *name = column == RP_COLUMN_TIME ? "time" : "value";
	struct rp_str text = rec->column[column];
	bool may_be_wide = column == RP_COLUMN_VALUE && rp_kind_may_be_wide(rec->kind);
	rp_sum sum;

	if (!rp_is_integer(text))
		return rp_reject(rec, "the %s '%.*s' is not an integer", name,
		                 RP_FMT(rp_str_head(text, QUOTED)));
	if (!rp_parse_sum(text, &sum) || (!may_be_wide && (sum < INT64_MIN || sum > INT64_MAX)))
		return rp_reject(rec, "the %s %.*s is out of range: it must fit %d bits", name,
		                 RP_FMT(rp_str_head(text, QUOTED)), may_be_wide ? 128 : 64);
	if (sum < 0 && column == RP_COLUMN_VALUE && rec->kind == RP_SPAN)
		return rp_reject(rec, "the value of a span cannot be negative");
	*number = (int64_t)RP_MAX(RP_MIN(sum, INT64_MAX), INT64_MIN);
	return true;
}

static inline bool
is_dash(struct rp_str text)
{
	return text.n == 1 && text.p[0] == '-';
}

static inline bool
parse_number(const struct rp_record *rec, enum rp_column column, bool *present, int64_t *number)
{
	*present = !is_dash(rec->column[column]);
	*number = 0;
	return !*present || rp_usual_number(rec->column[column], number) ||
	       parse_unusual_number(rec, column, number);
}

static inline bool
parse_numbers(struct rp_record *rec)
{
	if (rp_parse_usual_numbers(rec))
		return true;
	return parse_number(rec, RP_COLUMN_TIME, &rec->timed, &rec->time) &&
	       parse_number(rec, RP_COLUMN_VALUE, &rec->valued, &rec->value);
}

static inline bool
parse_kind(struct rp_record *rec)
{
	struct rp_str text = rec->column[RP_COLUMN_KIND];

	rec->kind = rp_str_is(text, "span")    ? RP_SPAN
	            : rp_str_is(text, "prof")  ? RP_PROF
	            : rp_str_is(text, "stack") ? RP_STACK
	                                       : rp_kind_of(text);
	for (size_t i = 0; rec->kind == RP_UNKNOWN && i < text.n; i++)
		if (text.p[i] == ' ' || text.p[i] == ':' || text.p[i] == '=' || text.p[i] & 0x80)
			return rp_reject(rec, "the kind '%.*s' is not a word",
			                 RP_FMT(rp_str_head(text, QUOTED)));
	return true;
}

static void
forget_ids(struct rp_block *block)
{
	rp_table_clear(block->ids);
	memset(block->hints, 0, sizeof(block->hints));
	block->cached_lines = -(int64_t)block->lines;
}

/*
 * The cache is cleared when it is full, so that memory stays bounded. If it filled up with few
 * hits, as when each line has a different rank, it is bypassed for a while.
 */
static struct rp_known_id *
make_entry(struct rp_block *block, struct rp_str text)
{
	struct rp_known_id *known = &block->lone_id;

	if (rp_table_count(block->ids) >= block->id_limit ||
	    rp_table_bytes(block->ids) > ID_CACHE_BYTES) {
		block->uncached = (size_t)(block->cached_lines + block->lines) <
		                          USEFUL_LINES * rp_table_count(block->ids)
		                      ? UNCACHED_IDS
		                      : 0;
		forget_ids(block);
	}
	if (block->uncached) {
		block->uncached--;
		block->cached_lines = -(int64_t)block->lines;
		block->lone_text.n = known->memo = 0;
		known->head = (struct rp_str64){0};
		rp_buf_add(&block->lone_text, text);
		known->text = rp_buf_str(&block->lone_text);
	} else {
		known = rp_table_put(block->ids, text, NULL);
		known->text = rp_table_key(known);
	}
	return known;
}

/* Makes TEXT the last id. NULL if it is bad. */
static struct rp_known_id *
look_up_id(struct rp_block *block, const struct rp_record *rec, struct rp_str text)
{
	const char *fault;

	if (block->last_id && rp_same_bytes(block->last_id->text, text))
		return block->last_id;
	if (!block->uncached && (block->last_id = rp_table_get(block->ids, text)))
		return block->last_id;
	block->last_id = make_entry(block, text);
	if (!(fault = rp_id_parse(&block->last_id->id, block->last_id->text)))
		return block->last_id;
	block->last_id = NULL;
	forget_ids(block);
	rp_reject(rec, "bad id '%.*s': %s", RP_FMT(rp_str_head(text, QUOTED)), fault);
	return NULL;
}

static struct rp_known_id *
parse_head(struct rp_block *block, struct rp_record *rec)
{
	struct rp_known_id *known = rp_recall_head(block, rec);

	if (known) {
		rec->kind = known->kind;
		return known;
	}
	if (!parse_kind(rec) || !(known = look_up_id(block, rec, rec->column[RP_COLUMN_ID])))
		return NULL;
	if (rp_head_of(rec).n <= RP_STR64_SIZE && rec->kind != RP_PROC) {
		known->head = rp_str64_of(rp_head_of(rec));
		known->kind = rec->kind;
		*rp_hint_for(block, &known->head) = known;
	}
	return known;
}

static bool
parse_columns(struct rp_block *block, struct rp_record *rec)
{
	struct rp_known_id *known = parse_head(block, rec);

	if (!known || !parse_numbers(rec))
		return false;
	rp_complete_record(rec, known);
	block->seen[rec->kind]++;
	if (rec->kind == RP_PROC && !block->reading->rewound)
		rp_proc_lines_add(&block->procs, rec);
	return true;
}

bool
rp_block_scan(struct rp_block *block)
{
	size_t n = RP_MIN((size_t)(block->end - block->next), RP_SCAN_WINDOW);

	block->window = block->next;
	block->stop = block->stops;
	block->stops_end = block->stops + block->scan(block->next, n, block->stops);
	return block->stops_end - block->stop >= RP_COLUMNS;
}

static bool
take_plain_line(struct rp_block *block, struct rp_record *rec)
{
	if (!rp_split_plain(block, rec) || (signed char)rec->line.p[0] <= '#')
		return false;
	for (int i = RP_COLUMN_ID; i < RP_COLUMN_PATH; i++)
		if (!rec->column[i].n)
			return false;
	rp_pass_plain(block, rec);
	return true;
}

/* Takes the next line, whatever it is, without its line end, trailing spaces and byte order mark.
 */
static struct rp_str
take_any_line(struct rp_block *block)
{
	struct rp_str rest = rp_str_between(block->next, block->end);
	struct rp_str line = rp_str_cut(&rest, '\n');

	block->next = rest.p;
	while (block->stop < block->stops_end && block->window + *block->stop < block->next)
		block->stop++;
	while (rp_str_chop(&line, "\r") || rp_str_chop(&line, " "))
		continue;
	rp_str_skip(&line, "\xef\xbb\xbf");
	return line;
}

static bool
starts_marker(struct rp_str text)
{
	return rp_str_equal(text, rp_str_head(RP_STR(RP_BEGIN_LINE), text.n)) ||
	       rp_str_equal(text, rp_str_head(RP_STR(RP_END_LINE), text.n));
}

/* Deals with a begin or end line, alone or after a line that was cut off. */
static bool
take_marker(struct rp_block *block, struct rp_str line)
{
	struct rp_str before = rp_str_trim(line);
	bool begins = rp_str_chop(&before, RP_BEGIN_LINE);
	int32_t version;

	if (begins || rp_str_chop(&before, RP_END_LINE)) {
		if (rp_str_starts(before, "#") && !starts_marker(before))
			return false;
		block->begins += begins;
		block->ends += !begins;
		if (before.n)
			rp_block_cut_short(
			    block, "a line is cut off by another stream's begin or end line");
		return true;
	}
	if (!rp_str_skip(&line, "#rankpipe ") || !rp_take_index(&line, &version) || version <= 1)
		return false;
	rp_block_bad_line(block, true,
	                  "these records are in a format version above 1; use a newer rankpipe");
	return true;
}

/* Whether the last line of the input, which has no newline, was cut off. */
static bool
is_cut_off(struct rp_block *block, struct rp_str line)
{
	if (block->status == RP_CHUNK_CUT)
		return true;
	if (!starts_marker(line) && (line.p[0] == '#' || !rp_block_is_framed(block)))
		return false;
	rp_block_cut_short(block, "the input ends in the middle of a line");
	return true;
}

static bool
check_bytes(const struct rp_record *rec, struct rp_str line)
{
	for (size_t i = 0; i < line.n; i++) {
		unsigned char c = (unsigned char)line.p[i];

		if (c == '\r')
			return rp_reject(rec, MID_LINE_RETURN);
		if ((c < ' ' && c != '\t') || c == 0x7f)
			return rp_reject(rec, "a control byte must be escaped; write it as \\x%02x",
			                 c);
		if (c == '\\' &&
		    (line.n - i < 4 || line.p[i + 1] != 'x' || rp_hex_digit(line.p[i + 2]) < 0 ||
		     rp_hex_digit(line.p[i + 3]) < 0))
			return rp_reject(rec, "a backslash must be escaped; write it as \\x5c");
	}
	return true;
}

/* Splits LINE into a plain copy, with the columns that typed input may leave out. */
static bool
complete_line(struct rp_block *block, struct rp_record *rec, struct rp_str line)
{
	struct rp_buf *mended = &block->mended;
	struct rp_str rest;
	size_t columns = 1;

	for (size_t i = 0; i < line.n; i++)
		columns += line.p[i] == '\t';
	if (columns == 1)
		return rp_reject(rec, "not a record: columns are separated by tabs%s",
		                 rp_str_find(line, " ") ? ", not spaces" : "");
	if (columns > RP_COLUMNS || (columns < RP_COLUMNS && rp_block_is_framed(block)))
		return rp_reject(rec, "%zu columns instead of 6", columns);
	mended->n = 0;
	rp_buf_add(mended, line);
	for (; columns < RP_COLUMNS; columns++)
		rp_buf_adds(mended, "\t-");
	rp_buf_addc(mended, '\n');
	memset(rp_buf_room(mended, RP_SCAN_SLACK), 0, RP_SCAN_SLACK);
	rec->line = rp_buf_str(mended);
	rec->mended = true;
	rest = rp_str_head(rec->line, rec->line.n - 1);
	for (int i = 0; i < RP_COLUMNS; i++)
		if (!(rec->column[i] = rp_str_cut(&rest, '\t')).n)
			return rp_reject(rec, "column %d is empty; write - for nothing", i + 1);
	return true;
}

/* Returns false for a line that holds no record. */
static __attribute__((noinline)) bool
take_unusual_line(struct rp_block *block, struct rp_record *rec)
{
	struct rp_str line = take_any_line(block);

	if (line.n > RP_MAX_LINE || block->status == RP_CHUNK_TOO_LONG) {
		rp_block_bad_line(block, true, "the line is longer than the limit of 16 MiB");
		return false;
	}
	if (!rp_str_trim(line).n || take_marker(block, line) ||
	    (block->status != RP_CHUNK_LINES && is_cut_off(block, line)))
		return false;
	if (line.p[0] == '#') /* With carriage returns for line ends, all would be one comment. */
		return memchr(line.p, '\r', line.n) && rp_reject(rec, MID_LINE_RETURN);
	if (!check_bytes(rec, line) || !complete_line(block, rec, line))
		return false;
	if (line.n > RP_MAX_DEPTH && rp_path_depth(rec->column[RP_COLUMN_PATH]) > RP_MAX_DEPTH)
		return rp_reject(rec, "the path is deeper than the limit of %d frames",
		                 RP_MAX_DEPTH);
	return true;
}

static __attribute__((noinline)) bool
take_slow_path(struct rp_block *block, struct rp_record *rec)
{
	rec->block = block;
	while (block->next < block->end) {
		rec->line_in_block = ++block->lines;
		if ((take_plain_line(block, rec) || take_unusual_line(block, rec)) &&
		    parse_columns(block, rec))
			return true;
	}
	return false;
}

bool
rp_next(struct rp_block *restrict block, struct rp_record *restrict rec)
{
	if (!rp_fastpath_peek(block, rec))
		return take_slow_path(block, rec);
	rp_fastpath_take(block, rec);
	return true;
}
