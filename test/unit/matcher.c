/* The matcher gives the same pairs in any order of input and with any amount of memory. */
#include "base/hash.h"
#include "check.h"
#include "job/message_ends.h"

enum { MESSAGES = 20000, COLLECTIVES = 300, RANKS = 7 };

struct seen {
	int pairs, lone_sends, lone_receives, collectives;
	uint64_t order;
};

/* Both ends of a message have its index as their bytes. */
static void
see_message(void *context, const struct rp_message_end *send, const struct rp_message_end *receive)
{
	struct seen *seen = context;
	int64_t index = (send ? send : receive)->bytes;

	CHECK((send != NULL) == (index % 10 != 1) && (receive != NULL) == (index % 10 != 2));
	CHECK(!send || !receive ||
	      (send->is_source && receive->is_sink && receive->bytes == index));
	++*(!send ? &seen->lone_receives : !receive ? &seen->lone_sends : &seen->pairs);
	seen->order = rp_mix(seen->order, (uint64_t)index);
}

static void
see_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	CHECK(count == RANKS);
	for (int i = 0; i < RANKS; i++)
		CHECK(calls[i].rank == i && calls[i].number == calls->number);
	((struct seen *)context)->collectives++;
}

static void
make_ends(rp_message_ends *all)
{
	int64_t counts[RANKS][RANKS][2][2] = {0};

	for (int i = 0; i < MESSAGES; i++) {
		int from = pick(RANKS), to = pick(RANKS), tag = pick(2), comm = pick(2);
		struct rp_message_end end = {.bytes = i,
		                             .comm = (uint64_t)comm,
		                             .tag = tag,
		                             .number = ++counts[from][to][tag][comm]};

		end.rank = from, end.peer = to, end.is_source = true;
		if (i % 10 != 1)
			*RP_PUSH(*all) = end;
		end.rank = to, end.peer = from, end.is_source = false, end.is_sink = true;
		if (i % 10 != 2)
			*RP_PUSH(*all) = end;
	}
	for (int i = 0; i < COLLECTIVES * RANKS; i++)
		*RP_PUSH(*all) = (struct rp_message_end){
		    .number = i / RANKS, .rank = i % RANKS, .peer = -1, .is_source = i % 2};
}

static uint64_t
match(size_t memory)
{
	struct rp_matcher *matcher = rp_matcher_create(memory);
	struct seen first = {0}, again = {0};
	rp_message_ends all = {0};

	*random_state() = 1;
	make_ends(&all);
	*random_state() = memory;
	for (size_t i = all.n; i > 1; i--) {
		struct rp_message_end *other = &all.v[draw(i)], last = all.v[i - 1];

		all.v[i - 1] = *other;
		*other = last;
	}
	CHECK(rp_matcher_add(matcher, &all) && all.n == 0);
	CHECK(rp_matcher_visit(matcher,
	                       &(struct rp_match_visitor){see_message, see_collective, &first}));
	CHECK(rp_matcher_visit(matcher, &(struct rp_match_visitor){see_message, NULL, &again}));
	CHECK(first.pairs == MESSAGES / 10 * 8 && first.collectives == COLLECTIVES);
	CHECK(first.lone_sends == MESSAGES / 10 && first.lone_receives == MESSAGES / 10);
	CHECK(again.order == first.order);
	rp_matcher_destroy(matcher);
	free(all.v);
	return first.order;
}

int
main(void)
{
	uint64_t order = match(RP_USUAL_MATCHER_MEMORY);

	CHECK(match(1 << 20) == order && match(8000) == order);
	return 0;
}
