/* The order of records. */
#ifndef SORT_KEY_H
#define SORT_KEY_H

#include <rankpipe/record.h>

/* In the order of RP_SORT_CHOICES. */
enum rp_sort_by { RP_BY_ID, RP_BY_TIME };

#define RP_SORT_CHOICES "id|time"

/* The part of the key that is not the id, as numbers that ascend. Untimed records have zeros. */
struct rp_when {
	uint64_t time, shortness;
};

#define RP_TIME_BIAS (UINT64_C(1) << 63)

static inline struct rp_when
rp_when_of(const struct rp_record *rec)
{
	if (!rec->timed)
		return (struct rp_when){0};
	return (struct rp_when){(uint64_t)rec->time ^ RP_TIME_BIAS,
	                        RP_TIME_BIAS - (uint64_t)rp_record_length(rec)};
}

/* Orders by time alone, untimed first. */
static inline int
rp_when_compare_times(struct rp_when a, struct rp_when b)
{
	if (a.time != b.time)
		return a.time < b.time ? -1 : 1;
	return (a.shortness != 0) - (b.shortness != 0);
}

struct rp_key {
	const struct rp_id *id;
	struct rp_str id_text;
	struct rp_when when;
};

static inline struct rp_key
rp_key_of(const struct rp_record *rec)
{
	return (struct rp_key){rec->id, rec->column[RP_COLUMN_ID], rp_when_of(rec)};
}

int rp_key_compare(const struct rp_key *a, const struct rp_key *b, enum rp_sort_by by);

/* Remembers the last key of a stream. Zeroed, it has seen none. */
struct rp_order_watch {
	struct rp_id id;
	struct rp_buf id_text;
	struct rp_when when;
};

/* Whether REC may follow what the watch has seen. If not, prints an error. */
bool rp_order_holds(struct rp_order_watch *watch, const struct rp_record *rec, enum rp_sort_by by);
void rp_order_watch_free(struct rp_order_watch *watch);

#endif
