/* Adds up messages by pair of ranks and by size, and finds their pattern. */
#include <rankpipe/reader.h>

#include "base/number.h"
#include "waits/traffic.h"

/* The low bit says that the amount comes from a traffic record. */
enum { BY_RECEIVER = 0, BY_SIZE = 2, RECORDED = 1 };

struct key {
	int32_t sender, index, kind;
};

struct rp_table *
rp_traffic_counts_create(void)
{
	return rp_table_create(sizeof(struct rp_traffic_amount));
}

static void
add_amount(struct rp_traffic_amount *sum, struct rp_traffic_amount more)
{
	sum->bytes += more.bytes;
	sum->messages += more.messages;
}

/* Whole words are quicker to hash than the fields. */
static inline void
count(struct rp_table *counts, struct key key, struct rp_traffic_amount more)
{
	const uint64_t words[] = {(uint64_t)key.sender << 32 | (uint32_t)key.index,
	                          (uint64_t)key.kind};

	add_amount(rp_table_put(counts, RP_KEY(words), NULL), more);
}

static int32_t
size_class(int64_t bytes)
{
	return bytes < 2 ? (int32_t)bytes : 65 - __builtin_clzll((uint64_t)bytes - 1);
}

void
rp_traffic_add_send(struct rp_table *counts, int32_t sender, int32_t receiver, int64_t bytes)
{
	struct rp_traffic_amount one = {bytes, 1};

	count(counts, (struct key){sender, receiver, BY_RECEIVER}, one);
	count(counts, (struct key){sender, size_class(bytes), BY_SIZE}, one);
}

void
rp_traffic_add_record(struct rp_table *counts, const struct rp_record *rec)
{
	struct rp_str peer = rp_attr(rec->attrs, "peer");
	struct key key = {rec->id->part[RP_RANK].logical, RP_OTHER_PEERS, BY_RECEIVER | RECORDED};
	int64_t messages = -1, size = -1;

	if (!rp_attr_number(rec, "messages", INT64_MAX, &messages) ||
	    !rp_attr_number(rec, "upto", INT64_MAX, &size))
		return;
	if (!rp_id_has_rank(rec->id) || rec->id->ranks.n || !rec->valued || rec->value < 0 ||
	    messages < 0 ||
	    (size < 0 && !rp_str_is(peer, "other") && !rp_parse_index(peer, &key.index))) {
		rp_reject(rec,
		          "a traffic record needs one rank, its bytes, messages, and peer or upto");
		return;
	}
	if (size >= 0)
		key = (struct key){key.sender, size_class(size), BY_SIZE | RECORDED};
	count(counts, key, (struct rp_traffic_amount){rec->value, messages});
}

static struct key
key_of(const struct rp_traffic_amount *amount)
{
	uint64_t words[2];

	memcpy(words, rp_table_key(amount).p, sizeof(words));
	return (struct key){(int32_t)(words[0] >> 32), (int32_t)words[0], (int32_t)words[1]};
}

void
rp_traffic_counts_merge(struct rp_table *counts, struct rp_table *more)
{
	for (size_t i = 0; i < rp_table_count(more); i++) {
		const struct rp_traffic_amount *amount = rp_table_at(more, i);

		count(counts, key_of(amount), *amount);
	}
	rp_table_destroy(more);
}

static int
compare_pairs(const void *left, const void *right, void *unused)
{
	const struct rp_traffic_pair *a = left, *b = right;

	(void)unused;
	return a->sender != b->sender ? RP_COMPARE(a->sender, b->sender)
	                              : RP_COMPARE((uint32_t)a->receiver, (uint32_t)b->receiver);
}

void
rp_traffic_finish(struct rp_traffic *traffic, struct rp_table *counts)
{
	struct rp_rankset traced = {0};

	for (size_t i = 0; i < rp_table_count(counts); i++) {
		struct key key = key_of(rp_table_at(counts, i));

		if (key.kind == BY_SIZE)
			rp_rankset_add(&traced, key.sender, key.sender);
	}
	rp_rankset_tidy(&traced);
	for (size_t i = 0; i < rp_table_count(counts); i++) {
		const struct rp_traffic_amount *amount = rp_table_at(counts, i);
		struct key key = key_of(amount);

		if ((key.kind & RECORDED) && rp_rankset_has(&traced, key.sender))
			continue;
		add_amount(key.kind & BY_SIZE ? &traffic->by_size[key.index] : &traffic->total,
		           *amount);
		if (!(key.kind & BY_SIZE))
			*RP_PUSH(traffic->pairs) =
			    (struct rp_traffic_pair){key.sender, key.index, *amount};
	}
	rp_sort(traffic->pairs.v, traffic->pairs.n, sizeof(*traffic->pairs.v), compare_pairs, NULL);
	rp_rankset_free(&traced);
	rp_table_destroy(counts);
}

struct share {
	int32_t of;
	double share;
};

static void
add_share(struct rp_table *shares, int32_t of, double more)
{
	struct share *share = rp_table_put(shares, RP_KEY(of), NULL);

	*share = (struct share){of, share->share + more};
}

/* Takes the largest share out of a table. */
static struct share
take_largest(struct rp_table *shares)
{
	struct share none = {0}, *best = &none, found;

	for (size_t i = 0; i < rp_table_count(shares); i++) {
		struct share *share = rp_table_at(shares, i);

		best = share->share > best->share ? share : best;
	}
	found = *best;
	best->share = 0;
	return found;
}

static int
compare_distances(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void
count_peers(const struct rp_traffic *traffic, struct rp_traffic_pattern *pattern)
{
	const struct rp_traffic_pair *pairs = traffic->pairs.v;

	for (size_t first = 0, end = 0; first < traffic->pairs.n; first = end) {
		while (end < traffic->pairs.n && pairs[end].sender == pairs[first].sender)
			end++;
		if (!pattern->senders++ || (int64_t)(end - first) < pattern->least_peers)
			pattern->least_peers = (int64_t)(end - first);
		pattern->most_peers = RP_MAX(pattern->most_peers, (int64_t)(end - first));
	}
}

struct rp_traffic_pattern
rp_traffic_pattern(const struct rp_traffic *traffic)
{
	struct rp_table *ranks = rp_table_create(sizeof(struct share));
	struct rp_table *distances = rp_table_create(sizeof(struct share));
	struct rp_traffic_pattern pattern = {0};
	struct share largest;

	count_peers(traffic, &pattern);
	for (size_t i = 0; i < traffic->pairs.n; i++) {
		const struct rp_traffic_pair *pair = &traffic->pairs.v[i];
		double share = rp_traffic_share(traffic, pair->sent);

		add_share(ranks, pair->sender, share);
		if (pair->receiver == RP_OTHER_PEERS)
			continue;
		add_share(ranks, pair->receiver, pair->receiver == pair->sender ? 0 : share);
		add_share(distances, abs(pair->sender - pair->receiver), share);
	}
	largest = take_largest(ranks);
	pattern.hub = largest.of;
	pattern.hub_share = largest.share;
	while (pattern.distance_count < RP_PATTERN_DISTANCES && pattern.distance_share < 0.95 &&
	       (largest = take_largest(distances)).share > 0) {
		pattern.distances[pattern.distance_count++] = largest.of;
		pattern.distance_share += largest.share;
	}
	rp_sort(pattern.distances, pattern.distance_count, sizeof(int32_t), compare_distances,
	        NULL);
	rp_table_destroy(ranks);
	rp_table_destroy(distances);
	return pattern;
}

static bool
is_heavier(struct rp_traffic_amount a, struct rp_traffic_amount b)
{
	return a.bytes != b.bytes ? a.bytes > b.bytes : a.messages > b.messages;
}

size_t
rp_traffic_heaviest(const struct rp_traffic *traffic, struct rp_traffic_pair *heaviest, size_t most)
{
	for (size_t i = 0; i < traffic->pairs.n; i++) {
		size_t at = RP_MIN(i, most);

		for (; at > 0 && is_heavier(traffic->pairs.v[i].sent, heaviest[at - 1].sent); at--)
			if (at < most)
				heaviest[at] = heaviest[at - 1];
		if (at < most)
			heaviest[at] = traffic->pairs.v[i];
	}
	return RP_MIN(traffic->pairs.n, most);
}
