/*
 * Sorts a tool's own records. They stay packed, since formatting and parsing them would cost more
 * than the sorting.
 */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "sort/item_sort.h"
#include "sort/run_file.h"
#include "sort/sort_fields.h"

enum { MEMORY = 16 << 20 };

#define FAILURE "cannot sort"

/* The path and the attrs follow it. */
struct packed {
	int64_t time, value;
	uint32_t id, path_size, attrs_size;
	uint8_t kind, timed, valued, reserved;
};

struct known_id {
	struct rp_id id;
	uint32_t order;
};

struct rp_field_sorter {
	struct rp_table *ids;
	size_t ordered_ids;
	struct rp_buf records;
	RP_ARRAY(struct rp_item) items;
	struct rp_item *spare;
	struct rp_run_file *file;

	/* The records with one key, collected for the visitor. Their text lies end to end. */
	RP_ARRAY(struct rp_fields) ties;
	struct rp_buf text;
	struct packed last;
	rp_field_visitor *visit;
	void *context;
};

struct rp_field_sorter *
rp_field_sorter_create(void)
{
	struct rp_field_sorter *sorter = rp_alloc(1, sizeof(*sorter));

	sorter->ids = rp_table_create(sizeof(struct known_id));
	return sorter;
}

static void
free_batch(struct rp_field_sorter *sorter)
{
	rp_buf_free(&sorter->records);
	free(sorter->items.v);
	free(sorter->spare);
	sorter->items.v = sorter->spare = NULL;
	sorter->items.n = sorter->items.capacity = 0;
}

static void
empty(struct rp_field_sorter *sorter)
{
	free_batch(sorter);
	rp_run_file_destroy(sorter->file);
	sorter->file = NULL;
}

void
rp_field_sorter_destroy(struct rp_field_sorter *sorter)
{
	empty(sorter);
	rp_table_destroy(sorter->ids);
	rp_buf_free(&sorter->text);
	free(sorter->ties.v);
	free(sorter);
}

static inline struct packed
unpack(const void *bytes)
{
	struct packed record;

	memcpy(&record, bytes, sizeof(record));
	return record;
}

static inline struct rp_when
when_of(const struct packed *record)
{
	return rp_when_of(&(struct rp_record){.kind = record->kind,
	                                      .timed = record->timed,
	                                      .time = record->time,
	                                      .value = record->value});
}

static int
compare_ids(const void *a, const void *b)
{
	int order =
	    rp_id_compare(&((const struct known_id *)a)->id, &((const struct known_id *)b)->id);

	return order ? order : rp_str_compare(rp_table_key(a), rp_table_key(b));
}

static uint32_t
order_of(const struct rp_field_sorter *sorter, uint32_t id)
{
	return ((const struct known_id *)rp_table_at(sorter->ids, id))->order;
}

/* Adding ids does not change the order of the old ones, so earlier runs stay sorted. */
static const struct rp_item *
sort_batch(struct rp_field_sorter *sorter)
{
	size_t count = rp_table_count(sorter->ids);
	const char *record = sorter->records.p;

	if (sorter->ordered_ids < count) {
		struct known_id **sorted =
		    (struct known_id **)rp_table_sorted(sorter->ids, compare_ids);

		for (uint32_t i = 0; i < count; i++)
			sorted[i]->order = i;
		free(sorted);
		sorter->ordered_ids = count;
	}
	for (struct rp_item *item = sorter->items.v; item < sorter->items.v + sorter->items.n;
	     item++) {
		item->id = order_of(sorter, item->id);
		item->line = record;
		record += item->size;
	}
	sorter->spare = rp_resize(sorter->spare, sorter->items.n, sizeof(*sorter->spare));
	return rp_items_sort(sorter->items.v, sorter->spare, sorter->items.n, (uint32_t)count,
	                     RP_BY_ID, 1);
}

static bool
spill(struct rp_field_sorter *sorter)
{
	const struct rp_item *items = sort_batch(sorter);

	if (!sorter->file)
		sorter->file = rp_run_file_create();
	rp_run_file_start_run(sorter->file);
	for (size_t i = 0; i < sorter->items.n; i++)
		rp_run_file_append(sorter->file, (struct rp_str){items[i].line, items[i].size});
	sorter->items.n = sorter->records.n = 0;
	return rp_run_file_check(sorter->file, FAILURE);
}

bool
rp_field_sorter_add(struct rp_field_sorter *sorter, const struct rp_fields *fields)
{
	size_t size = sizeof(struct packed) + fields->path.n + fields->attrs.n;
	bool fresh;
	struct known_id *id = rp_table_put(sorter->ids, fields->id, &fresh);
	struct packed record = {fields->time,
	                        (int64_t)fields->value,
	                        rp_table_index(id),
	                        (uint32_t)fields->path.n,
	                        (uint32_t)fields->attrs.n,
	                        (uint8_t)fields->kind,
	                        fields->timed,
	                        fields->valued,
	                        0};

	if (fresh)
		rp_id_parse(&id->id, rp_table_key(id));
	if (size > RP_MAX_LINE)
		return rp_error("a record would be longer than the limit of 16 MiB");
	if (sorter->records.n + 2 * sizeof(struct rp_item) * sorter->items.n > MEMORY &&
	    !spill(sorter))
		return false;
	rp_buf_add(&sorter->records, RP_KEY(record));
	rp_buf_add(&sorter->records, fields->path);
	rp_buf_add(&sorter->records, fields->attrs);
	*RP_PUSH(sorter->items) =
	    (struct rp_item){when_of(&record), NULL, (uint32_t)size, record.id};
	return true;
}

static bool
visit_ties(struct rp_field_sorter *sorter)
{
	struct rp_str id = rp_table_key(rp_table_at(sorter->ids, sorter->last.id));
	const char *text = rp_buf_str(&sorter->text).p;
	size_t count = sorter->ties.n;

	for (struct rp_fields *tie = sorter->ties.v; tie < sorter->ties.v + count; tie++) {
		tie->id = id;
		tie->path.p = text;
		tie->attrs.p = text + tie->path.n;
		text += tie->path.n + tie->attrs.n;
	}
	sorter->ties.n = sorter->text.n = 0;
	return sorter->visit(sorter->context, sorter->ties.v, count);
}

static bool
collect(struct rp_field_sorter *sorter, const char *bytes)
{
	struct packed record = unpack(bytes);
	struct rp_when when = when_of(&record), last = when_of(&sorter->last);

	if (sorter->ties.n &&
	    (record.id != sorter->last.id || when.time != last.time ||
	     when.shortness != last.shortness || sorter->ties.n > RP_MAX_DEPTH ||
	     sorter->text.n > MEMORY) &&
	    !visit_ties(sorter))
		return false;
	sorter->last = record;
	*RP_PUSH(sorter->ties) = (struct rp_fields){record.kind,
	                                            record.timed,
	                                            record.valued,
	                                            record.time,
	                                            record.value,
	                                            .path.n = record.path_size,
	                                            .attrs.n = record.attrs_size};
	rp_buf_add(&sorter->text, (struct rp_str){bytes + sizeof(record),
	                                          (size_t)record.path_size + record.attrs_size});
	return true;
}

static uint64_t
key_of(const void *bytes, void *sorter)
{
	return order_of(sorter, unpack(bytes).id);
}

static size_t
size_of(const void *bytes)
{
	return sizeof(struct packed) + unpack(bytes).path_size + unpack(bytes).attrs_size;
}

static int
compare_times(const void *left, const void *right, void *unused)
{
	struct packed x = unpack(left), y = unpack(right);
	struct rp_when a = when_of(&x), b = when_of(&y);

	(void)unused;
	return a.time != b.time ? RP_COMPARE(a.time, b.time) : RP_COMPARE(a.shortness, b.shortness);
}

static bool
merge_runs(struct rp_field_sorter *sorter)
{
	struct rp_run_format format = {sizeof(struct packed), key_of, size_of, compare_times,
	                               sorter};

	free_batch(sorter);
	rp_run_file_rewind(sorter->file, format, MEMORY / 2);
	for (const char *record; (record = rp_run_file_next(sorter->file));)
		if (!collect(sorter, record))
			return false;
	return rp_run_file_check(sorter->file, FAILURE);
}

static bool
collect_batch(struct rp_field_sorter *sorter)
{
	const struct rp_item *items = sort_batch(sorter);

	for (size_t i = 0; i < sorter->items.n; i++)
		if (!collect(sorter, items[i].line))
			return false;
	return true;
}

bool
rp_field_sorter_visit(struct rp_field_sorter *sorter, rp_field_visitor *visit, void *context)
{
	bool ok;

	if (!sorter->items.n)
		return true;
	sorter->visit = visit;
	sorter->context = context;
	ok = (sorter->file ? spill(sorter) && merge_runs(sorter) : collect_batch(sorter)) &&
	     visit_ties(sorter);
	empty(sorter);
	return ok;
}
