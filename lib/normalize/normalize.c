/* The two passes of normalizing: collecting the distinct ids, and replacing them. */
#include <pthread.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "io/fastpath.h"
#include "normalize/distinct_ids.h"
#include "normalize/normalize.h"

struct normalizer {
	pthread_mutex_t lock;
	struct rp_table *spellings;
	struct rp_arena arena;
};

static void
note_proc(struct normalizer *self, struct rp_distinct_id *spelling, const struct rp_record *rec)
{
	struct rp_str host = rp_attr(rec->attrs, "host");
	int64_t pid;

	spelling->has_proc = true;
	if (host.n && (!spelling->host.n || rp_str_compare(host, spelling->host) < 0))
		spelling->host = rp_arena_copy(&self->arena, host);
	if (rp_parse_int64(rp_attr(rec->attrs, "pid"), &pid) && pid > 0)
		spelling->pid = RP_MAX(spelling->pid, (uint64_t)pid);
}

static void
skip_collected(struct rp_block *block)
{
	struct rp_record rec;

	while (rp_fastpath_peek(block, &rec) && *rec.memo && rec.kind != RP_PROC)
		rp_fastpath_take(block, &rec);
}

static void
collect(void *context, int worker, struct rp_block *block)
{
	struct normalizer *self = context;
	struct rp_record rec;

	(void)worker;
	for (; rp_next(block, &rec); skip_collected(block)) {
		struct rp_distinct_id *spelling;

		if (*rec.memo && rec.kind != RP_PROC)
			continue;
		*rec.memo = 1;
		pthread_mutex_lock(&self->lock);
		spelling = rp_table_put(self->spellings, rec.column[RP_COLUMN_ID], NULL);
		if (rec.kind == RP_PROC)
			note_proc(self, spelling, &rec);
		pthread_mutex_unlock(&self->lock);
	}
}

/* Undoes the sign extension of a 32-bit id, whether it was then printed signed or unsigned. */
static void
reduce(struct rp_id_part *part)
{
	if (part->physical >> 31 == UINT64_MAX >> 31)
		part->physical &= UINT32_MAX;
	part->negative = false;
}

static int
compare_spellings(const void *a, const void *b)
{
	int order = rp_id_compare(&((const struct rp_distinct_id *)a)->id,
	                          &((const struct rp_distinct_id *)b)->id);

	return order ? order : rp_str_compare(rp_table_key(a), rp_table_key(b));
}

static void
decide(struct normalizer *self)
{
	size_t count = rp_table_count(self->spellings);
	struct rp_distinct_id **sorted;

	for (size_t i = 0; i < count; i++) {
		struct rp_distinct_id *spelling = rp_table_at(self->spellings, i);

		rp_id_parse(&spelling->id, rp_table_key(spelling));
		for (int kind = 0; kind < RP_PARTS; kind++)
			reduce(&spelling->id.part[kind]);
	}
	sorted = (struct rp_distinct_id **)rp_table_sorted(self->spellings, compare_spellings);
	rp_number_parts(sorted, count);
	rp_place_on_nodes(sorted, count, &self->arena);
	free(sorted);
}

static void
replace_id(void *context, const struct rp_record *rec, struct rp_buf *lines)
{
	const struct normalizer *self = context;
	const struct rp_distinct_id *spelling =
	    *rec->memo ? rp_table_at(self->spellings, *rec->memo - 1)
	               : rp_table_get(self->spellings, rec->column[RP_COLUMN_ID]);

	if (!spelling) {
		rp_block_fail(rec->block, "the file changed while it was read");
		return;
	}
	if (!*rec->memo)
		*rec->memo = (size_t)rp_table_index(spelling) + 1;
	if (!rec->id->ranks.n) {
		rp_record_format_as(lines, rec, spelling->normal);
	} else if (rec->kind == RP_STAT && rp_str_find(spelling->normal, "\t")) {
		struct rp_id whole = spelling->id; /* A sum over ranks cannot be split. */
		struct rp_buf text = {0};

		whole.part[RP_NODE] = (struct rp_id_part){0};
		rp_id_format(&text, &whole);
		rp_record_format_as(lines, rec, rp_buf_str(&text));
		rp_buf_free(&text);
	} else {
		for (struct rp_str ids = spelling->normal; ids.n;)
			rp_record_format_as(lines, rec, rp_str_cut(&ids, '\t'));
	}
}

/* Copies the text between two ids in one piece, along with any ids that are already normal. */
static void
replace_known_ids(void *context, struct rp_block *block, struct rp_buf *lines)
{
	const struct normalizer *self = context;
	const struct rp_distinct_id *spelling = NULL;
	const char *kept = block->next;
	struct rp_record rec;
	size_t memo = 0;
	bool is_normal = false;

	while (rp_fastpath_peek(block, &rec) && *rec.memo && !rec.id->ranks.n) {
		struct rp_str id = rec.column[RP_COLUMN_ID];

		if (*rec.memo != memo) {
			memo = *rec.memo;
			spelling = rp_table_at(self->spellings, memo - 1);
			is_normal = rp_same_bytes(spelling->normal, id);
		}
		if (!is_normal) {
			rp_buf_add(lines, rp_str_between(kept, id.p));
			rp_buf_add(lines, spelling->normal);
			kept = id.p + id.n;
		}
		rp_fastpath_take(block, &rec);
	}
	rp_buf_add(lines, rp_str_between(kept, block->next));
}

bool
rp_normalize(struct rp_reader *in, struct rp_writer *out)
{
	struct normalizer self = {.lock = PTHREAD_MUTEX_INITIALIZER,
	                          .spellings = rp_table_create(sizeof(struct rp_distinct_id))};
	bool ok;

	rp_reader_expect_rewind(in);
	ok = rp_read_blocks(in, &(struct rp_pass){.work = collect, .context = &self});
	if (ok) {
		decide(&self);
		rp_reader_rewind(in);
		ok = rp_filter_with_shortcut(in, out, replace_id, replace_known_ids, &self);
	}
	rp_table_destroy(self.spellings);
	rp_arena_free(&self.arena);
	return ok;
}
