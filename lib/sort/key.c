/* Compares records by id and time, and checks that a stream is in that order. */
#include <inttypes.h>

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "sort/key.h"

int
rp_key_compare(const struct rp_key *a, const struct rp_key *b, enum rp_sort_by by)
{
	int times = rp_when_compare_times(a->when, b->when), ids;

	if (by == RP_BY_TIME && times)
		return times;
	ids = rp_str_equal(a->id_text, b->id_text) ? 0 : rp_id_compare(a->id, b->id);
	return ids ? ids : times ? times : RP_COMPARE(a->when.shortness, b->when.shortness);
}

static bool
report(const struct rp_record *rec, enum rp_sort_by by)
{
	struct rp_place place = rp_block_place(rec->block, rec->line_in_block);
	struct rp_buf line = {0};

	for (int i = 0; i < RP_COLUMNS; i++)
		rp_buf_printf(&line, " %.*s", RP_FMT(rp_str_head(rec->column[i], 200)));
	rp_error("%s:%" PRIu64 ": not sorted by %s:%s", place.file, place.line,
	         by == RP_BY_ID ? "id" : "time", rp_buf_cstr(&line));
	rp_buf_free(&line);
	return false;
}

bool
rp_order_holds(struct rp_order_watch *watch, const struct rp_record *rec, enum rp_sort_by by)
{
	struct rp_key last = {&watch->id, rp_buf_str(&watch->id_text), watch->when};
	struct rp_key key = rp_key_of(rec);

	if (last.id_text.n && rp_key_compare(&last, &key, by) > 0)
		return report(rec, by);
	watch->when = key.when;
	if (!rp_str_equal(last.id_text, key.id_text)) {
		watch->id_text.n = 0;
		rp_buf_add(&watch->id_text, key.id_text);
		watch->id = *rec->id;
		if (watch->id.ranks.n) /* It must not borrow from the reader. */
			rp_id_parse(&watch->id, rp_buf_str(&watch->id_text));
	}
	return true;
}

void
rp_order_watch_free(struct rp_order_watch *watch)
{
	rp_buf_free(&watch->id_text);
}
