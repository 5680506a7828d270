/*
 * A fast path through a block, for inner loops. It takes a line that is no proc, has no escape, has
 *a time and a value that are not negative, and starts with a kind and an id that the worker has met
 * lately. All is inline, so a loop that passes its record to no other function pays only for the
 * fields that it uses:
 *
 *	while (rp_fastpath_peek(block, &rec) && can_deal_with(&rec))
 *		rp_fastpath_take(block, &rec);
 *
 * rp_next then gives the line at which the loop stopped.
 */
#ifndef IO_FASTPATH_H
#define IO_FASTPATH_H

#include "base/atoi.h"
#include "io/block.h"

#define RP_ALWAYS_INLINE inline __attribute__((always_inline))

/* Scans the lines that come next. Returns whether it found enough tabs for one record. */
bool rp_block_scan(struct rp_block *block);

static inline struct rp_str
rp_without_dash(struct rp_str column)
{
	return (struct rp_str){column.p, column.n - ((column.n == 1) & (*column.p == '-'))};
}

/*
 * Splits the next line if it has six columns, no escape, and no space or marker at its end. The
 * first four may be empty.
 */
static RP_ALWAYS_INLINE bool
rp_split_plain(struct rp_block *block, struct rp_record *rec)
{
	const char *p = block->next;

	if (block->stops_end - block->stop < RP_COLUMNS && !rp_block_scan(block))
		return false;
#pragma GCC unroll 6
	for (int i = 0; i < RP_COLUMNS; i++) {
		const char *stop = block->window + block->stop[i];

		if (*stop != (i == RP_COLUMN_ATTRS ? '\n' : '\t'))
			return false;
		rec->column[i] = rp_str_between(p, stop);
		p = stop + 1;
	}
	rec->line = rp_str_between(block->next, p);
	rec->mended = false;
	return rec->column[RP_COLUMN_PATH].n && rec->column[RP_COLUMN_ATTRS].n && p[-2] != ' ' &&
	       memcmp(p - 8, "1 begin\n", 8) != 0 && memcmp(p - 8, "e 1 end\n", 8) != 0;
}

static RP_ALWAYS_INLINE void
rp_pass_plain(struct rp_block *block, const struct rp_record *rec)
{
	block->stop += RP_COLUMNS;
	block->next = rec->line.p + rec->line.n;
	__builtin_prefetch(block->next + RP_SCAN_WINDOW); /* Memory works while we parse. */
	__builtin_prefetch(block->next + RP_SCAN_WINDOW + 64);
}

/* The kind and the id, with the tab between them. */
static inline struct rp_str
rp_head_of(const struct rp_record *rec)
{
	return rp_str_between(rec->line.p, rec->column[RP_COLUMN_TIME].p - 1);
}

static inline struct rp_known_id **
rp_hint_for(struct rp_block *block, const struct rp_str64 *head)
{
	return &block->hints[rp_str64_hash(head, RP_HINT_BITS)];
}

/* The id of a line that has been split, if its kind and id are in the cache; else NULL. */
static RP_ALWAYS_INLINE struct rp_known_id *
rp_recall_head(struct rp_block *block, const struct rp_record *rec)
{
	struct rp_known_id *known;
	struct rp_str64 head;

	if (rp_head_of(rec).n > RP_STR64_SIZE)
		return NULL;
	head = rp_str64_of(rp_head_of(rec));
	known = *rp_hint_for(block, &head);
	return known && rp_str64_equal(&known->head, &head) ? known : NULL;
}

static RP_ALWAYS_INLINE bool
rp_parse_usual_numbers(struct rp_record *rec)
{
	struct rp_str time = rec->column[RP_COLUMN_TIME];

	rec->timed = rec->valued = true;
	return time.p + time.n - rec->line.p >= RP_PAIR_REACH &&
	       rp_usual_pair(time, rec->column[RP_COLUMN_VALUE], &rec->time, &rec->value);
}

static RP_ALWAYS_INLINE void
rp_complete_record(struct rp_record *rec, struct rp_known_id *known)
{
	rec->id = &known->id;
	rec->memo = &known->memo;
	rec->path = rp_without_dash(rec->column[RP_COLUMN_PATH]);
	rec->attrs = rp_without_dash(rec->column[RP_COLUMN_ATTRS]);
}

/* Fills REC if the fast path can take the next line. It stays the next until it is taken. */
static RP_ALWAYS_INLINE bool
rp_fastpath_peek(struct rp_block *block, struct rp_record *rec)
{
	struct rp_known_id *known;

	if (!rp_split_plain(block, rec) || !(known = rp_recall_head(block, rec)) ||
	    !rp_parse_usual_numbers(rec))
		return false;
	rec->kind = known->kind;
	rec->block = block;
	rec->line_in_block = block->lines + 1;
	rp_complete_record(rec, known);
	return true;
}

static RP_ALWAYS_INLINE void
rp_fastpath_take(struct rp_block *block, const struct rp_record *rec)
{
	block->lines++;
	block->seen[rec->kind]++;
	rp_pass_plain(block, rec);
}

/* Takes lines by the fast path while they have a rank and pass rp_record_check. */
struct rp_str rp_take_valid_lines(struct rp_block *block);

/* Like rp_filter. After each record that EDIT gets, SHORTCUT may deal with lines that follow. */
typedef void rp_shortcut(void *context, struct rp_block *block, struct rp_buf *lines);
bool rp_filter_with_shortcut(struct rp_reader *in, struct rp_writer *out, rp_editor *edit,
                             rp_shortcut *shortcut, void *context);

#endif
