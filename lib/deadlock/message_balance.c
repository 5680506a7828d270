/* Subtracts the receivers' counts of messages from the senders'. */
#include <inttypes.h>

#include <rankpipe/reader.h>

#include "deadlock/message_balance.h"
#include "record/message_counts.h"

static bool
add_side(rp_count_words *words, const struct rp_record *rec, const char *key,
         struct rp_count_word word)
{
	uint64_t sums[RP_COUNT_WORDS];

	if (!rp_count_words_parse(rp_attr(rec->attrs, key), sums))
		return rp_reject(rec, "%s= needs up to %d hexadecimal numbers with commas between",
		                 key, RP_COUNT_WORDS);
	for (word.word = 0; word.word < RP_COUNT_WORDS; word.word++)
		if ((word.sum = sums[word.word]))
			*RP_PUSH(*words) = word;
	return true;
}

bool
rp_count_words_add(rp_count_words *words, const struct rp_record *rec)
{
	int32_t rank = rec->id->part[RP_RANK].logical;
	int64_t peer = -1, snap = 0;
	size_t before = words->n;

	if (!rp_attr_number(rec, "peer", INT32_MAX, &peer) ||
	    !rp_attr_number(rec, "snap", INT32_MAX, &snap))
		return false;
	if (peer < 0 || !rp_id_has_rank(rec->id) || rec->id->ranks.n)
		return rp_reject(rec, "a counts record needs a single rank and a peer attr");
	if (add_side(words, rec, "sent",
	             (struct rp_count_word){(int32_t)peer, rank, .snap = (int32_t)snap}) &&
	    add_side(
	        words, rec, "received",
	        (struct rp_count_word){rank, (int32_t)peer, (int32_t)snap, .is_received = true}))
		return true;
	words->n = before;
	return false;
}

static int
compare_places(const struct rp_count_word *x, const struct rp_count_word *y)
{
	return x->to != y->to       ? RP_COMPARE(x->to, y->to)
	       : x->from != y->from ? RP_COMPARE(x->from, y->from)
	                            : RP_COMPARE(x->word, y->word);
}

static int
compare_words(const void *a, const void *b, void *unused)
{
	(void)unused;
	return compare_places(a, b);
}

void
rp_message_balance_settle(struct rp_message_balance *balance, rp_count_words *words)
{
	rp_sort(words->v, words->n, sizeof(*words->v), compare_words, NULL);
	for (size_t first = 0, end = 0; first < words->n; first = end) {
		struct rp_count_word word = words->v[first];
		bool settles = rp_rankset_has(&balance->counted, word.from) &&
		               rp_rankset_has(&balance->counted, word.to);
		uint64_t sums[2] = {0};

		for (; end < words->n && compare_places(&word, &words->v[end]) == 0; end++) {
			sums[words->v[end].is_received] = words->v[end].sum;
			if (!words->v[end].is_received)
				word.snap = words->v[end].snap;
			if (!settles)
				*RP_PUSH(balance->unsettled) = words->v[end];
		}
		word.is_received = !sums[0];
		word.sum = sums[0] - sums[1];
		if (settles && word.sum)
			*RP_PUSH(balance->under_way) = word;
	}
}

void
rp_message_balance_free(struct rp_message_balance *balance)
{
	rp_rankset_free(&balance->counted);
	free(balance->unsettled.v);
	free(balance->under_way.v);
}

static const struct rp_count_word *
first_word(const rp_count_words *words, struct rp_count_word wanted)
{
	size_t low = 0, high = words->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_places(&words->v[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return words->v + low;
}

void
rp_remove_senders(const struct rp_message_balance *balance, int32_t to, struct rp_rankset *ranks)
{
	const rp_count_words *all = &balance->under_way;
	struct rp_rankset senders = {0};

	if (!all->n || !ranks->n)
		return;
	for (const struct rp_count_word *word =
	         first_word(all, (struct rp_count_word){.to = to, .from = ranks->v[0].first});
	     word < all->v + all->n && word->to == to && word->from <= ranks->v[ranks->n - 1].last;
	     word++)
		rp_rankset_add(&senders, word->from, word->from);
	rp_rankset_subtract(ranks, rp_rankset_tidy(&senders));
	rp_rankset_free(&senders);
}

bool
rp_count_word_is_of(const struct rp_count_word *word, uint64_t comm, int64_t tag)
{
	uint64_t token = rp_message_token(comm, (int32_t)tag);

	return word->word == rp_token_word(token) && word->sum == token * (uint32_t)word->sum;
}

static bool
are_counted(const struct rp_message_balance *balance, const struct rp_rankset *ranks)
{
	struct rp_rankset others = {0};
	bool all;

	if (ranks->n == 1 && ranks->v[0].first == ranks->v[0].last)
		return rp_rankset_has(&balance->counted, ranks->v[0].first);
	rp_rankset_add_set(&others, ranks);
	rp_rankset_subtract(&others, &balance->counted);
	all = !others.n;
	rp_rankset_free(&others);
	return all;
}

struct rp_under_way
rp_messages_under_way(const struct rp_message_balance *balance, const struct rp_rankset *senders,
                      int32_t to, uint64_t comm, int64_t tag)
{
	/* A master with a million wildcard receives must not look at each worker for each. */
	enum { MOST_WORDS = 256 };
	const rp_count_words *all = &balance->under_way;
	struct rp_under_way found = {RP_EXACTLY, 0};
	const struct rp_count_word *word;

	if (!senders->n || !rp_rankset_has(&balance->counted, to) || !are_counted(balance, senders))
		return (struct rp_under_way){RP_NOT_COUNTED, 0};
	if (!all->n)
		return found;
	word = first_word(all, (struct rp_count_word){.to = to, .from = senders->v[0].first});
	for (int seen = 0; word < all->v + all->n && word->to == to &&
	                   word->from <= senders->v[senders->n - 1].last;
	     word++) {
		int32_t count = rp_count_word_messages(word);

		/* Less than none means that the two ranks were looked at at different moments. */
		if (count <= 0 || ++seen > MOST_WORDS)
			return (struct rp_under_way){RP_NOT_COUNTED, 0};
		if (!rp_rankset_has(senders, word->from))
			continue;
		if (tag >= 0 && rp_count_word_is_of(word, comm, tag)) {
			found.count += count;
		} else if (tag < 0 || (count > 1 && word->word == rp_token_word(rp_message_token(
		                                                      comm, (int32_t)tag)))) {
			found = (struct rp_under_way){RP_AT_MOST, found.count + count};
		}
	}
	return found;
}

static void
write_words(struct rp_writer *out, const rp_count_words *words, bool are_differences)
{
	for (size_t i = 0; i < words->n; i++) {
		const struct rp_count_word *word = &words->v[i];
		bool received = word->is_received;

		rp_printf(out, "counts\trank=%d\t-\t-\t-\tpeer=%d %s=%.*s%" PRIx64 " snap=%d\n",
		          received ? word->to : word->from, received ? word->from : word->to,
		          received ? "received" : "sent", word->word, ",,,,,,,,,,,,,,,,",
		          received && are_differences ? -word->sum : word->sum, word->snap);
	}
}

void
rp_message_balance_write(const struct rp_message_balance *balance, struct rp_writer *out)
{
	write_words(out, &balance->unsettled, false);
	write_words(out, &balance->under_way, true);
}
