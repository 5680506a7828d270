/* A hash table of exchanges whose numbers are used again, so that they stay small. */
#include "waits/exchanges.h"

enum { FIRST_BUCKETS = 256, LEAST_LIMIT = 1 << 20, LIMIT_PER_THREAD = 32 };

void
rp_exchanges_start(struct rp_exchanges *exchanges, size_t threads,
                   void (*unmatched)(void *context, const struct rp_exchange *exchange),
                   void *context)
{
	*exchanges = (struct rp_exchanges){
	    .buckets = rp_alloc(FIRST_BUCKETS, sizeof(uint32_t)),
	    .mask = FIRST_BUCKETS - 1,
	    .limit = (uint32_t)RP_MIN(LEAST_LIMIT + threads * LIMIT_PER_THREAD, INT32_MAX / 4),
	    .unmatched = unmatched,
	    .context = context};
	*RP_PUSH(exchanges->all) = (struct rp_exchange){0};
}

static uint32_t *
link_to(struct rp_exchanges *exchanges, uint64_t key)
{
	uint32_t *link = &exchanges->buckets[key & exchanges->mask];

	while (*link && exchanges->all.v[*link].key != key)
		link = &exchanges->all.v[*link].next;
	return link;
}

static void
remove_exchange(struct rp_exchanges *exchanges, uint32_t number)
{
	struct rp_exchange *exchange = &exchanges->all.v[number];

	*link_to(exchanges, exchange->key) = exchange->next;
	exchange->roles = 0;
	exchange->next = exchanges->free;
	exchanges->free = number;
	exchanges->count--;
}

void
rp_exchanges_settle(struct rp_exchanges *exchanges, uint32_t number)
{
	const struct rp_exchange *exchange = &exchanges->all.v[number];

	if (!exchange->users && exchange->entered >= exchange->members)
		remove_exchange(exchanges, number);
}

static bool
is_unused(const struct rp_exchange *exchange)
{
	return exchange->roles && !exchange->users;
}

static void
give_up_older_half(struct rp_exchanges *exchanges)
{
	rp_sum sum = 0, count = 0;

	for (size_t i = 1; i < exchanges->all.n; i++)
		if (is_unused(&exchanges->all.v[i]))
			sum += exchanges->all.v[i].last.time, count++;
	for (uint32_t i = 1; i < exchanges->all.n; i++) {
		if (is_unused(&exchanges->all.v[i]) &&
		    exchanges->all.v[i].last.time * count <= sum) {
			exchanges->unmatched(exchanges->context, &exchanges->all.v[i]);
			remove_exchange(exchanges, i);
		}
	}
	exchanges->limit = RP_MAX(exchanges->limit, exchanges->count + exchanges->count / 4);
}

static void
double_buckets(struct rp_exchanges *exchanges)
{
	free(exchanges->buckets);
	exchanges->mask = 2 * exchanges->mask + 1;
	exchanges->buckets = rp_alloc((size_t)exchanges->mask + 1, sizeof(uint32_t));
	for (uint32_t i = 1; i < exchanges->all.n; i++) {
		struct rp_exchange *exchange = &exchanges->all.v[i];
		uint32_t *bucket = &exchanges->buckets[exchange->key & exchanges->mask];

		if (exchange->roles) {
			exchange->next = *bucket;
			*bucket = i;
		}
	}
}

uint32_t
rp_exchanges_put(struct rp_exchanges *exchanges, uint64_t key)
{
	uint32_t number = *link_to(exchanges, key), *bucket;

	if (number)
		return number;
	if (exchanges->count >= exchanges->limit)
		give_up_older_half(exchanges);
	if (exchanges->count > exchanges->mask / 2)
		double_buckets(exchanges);
	if ((number = exchanges->free)) {
		exchanges->free = exchanges->all.v[number].next;
	} else {
		number = (uint32_t)exchanges->all.n;
		(void)RP_PUSH(exchanges->all);
	}
	bucket = &exchanges->buckets[key & exchanges->mask];
	exchanges->all.v[number] =
	    (struct rp_exchange){.key = key, .first_exit = INT64_MAX, .next = *bucket};
	exchanges->count++;
	return *bucket = number;
}

void
rp_exchanges_finish(struct rp_exchanges *exchanges)
{
	for (size_t i = 1; i < exchanges->all.n; i++)
		if (exchanges->all.v[i].roles &&
		    exchanges->all.v[i].entered < exchanges->all.v[i].members)
			exchanges->unmatched(exchanges->context, &exchanges->all.v[i]);
	free(exchanges->all.v);
	free(exchanges->buckets);
}
