/*
 * MPI gives a message to the first posted receive that it fits. So when a receive is complete, all
 * earlier ones that its message fits have been matched too, even if the program waits for them
 * later. Those with the same source and tag are numbered first. An earlier one with a wildcard may
 * or may not have got a message from that source. Until the program completes it, the numbers after
 * it are tentative, and their events are held back from trace-run.
 */
#include "wrappers/message_numbers.h"
#include "probe/spans.h"
#include "wrappers/word_table.h"

/* Some programs never use a tag twice, so a peer's tags and communicators share so many counts. */
enum { COUNTS_A_PEER = 1 << 16, MOST_TENTATIVE = 64, WILDCARDS_SEARCHED = 64 };

struct tentative {
	struct rp_receipt receipt;
	uint64_t number;
	struct rp_map_thread *thread;
	uint64_t event; /* from 1, or 0 if there is no trace */
};

_Atomic uint64_t rp_receives_posted;

/* A slot has the last number, and in FIRST and LAST the receives that wait for one. */
static struct rp_word_table counts;
static struct rp_word_slot wildcards;
static struct tentative tentative[MOST_TENTATIVE]; /* oldest first */
static int tentatives;

static inline struct rp_word_slot *
count_of(bool sends, const struct rp_map_comm *comm, struct rp_map_message message)
{
	uint64_t key = (((uint64_t)message.peer + 1) * 2 + sends) * COUNTS_A_PEER +
	               (comm->key + (uint64_t)message.tag) % COUNTS_A_PEER;
	struct rp_word_slot *count = rp_word_put(&counts, key);

	if (!count)
		rp_probe_drop(RP_PART_SPANS);
	return count;
}

uint64_t
rp_number_send(const struct rp_map_comm *comm, struct rp_map_message message)
{
	struct rp_word_slot *count = count_of(true, comm, message);

	return count ? ++count->value : 0;
}

RP_RARE void
rp_unnumber_send(const struct rp_map_comm *comm, struct rp_map_message message, uint64_t number)
{
	struct rp_word_slot *count = count_of(true, comm, message);

	if (count && number && count->value == number)
		count->value--;
}

static bool
has_wildcard(const struct rp_request *receive)
{
	return receive->op.message.peer == RP_MAP_ANY || receive->op.message.tag == RP_MAP_ANY;
}

static struct rp_word_slot *
queue_of(const struct rp_request *receive)
{
	return has_wildcard(receive)
	           ? &wildcards
	           : count_of(false, rp_probe_at(receive->op.comm), receive->op.message);
}

void
rp_number_posted(struct rp_request *receive)
{
	uint64_t posts = atomic_load_explicit(&rp_receives_posted, memory_order_relaxed) + 1;
	struct rp_word_slot *queue = queue_of(receive);

	atomic_store_explicit(&rp_receives_posted, posts, memory_order_relaxed);
	receive->posts = posts;
	receive->op.number = 0;
	if (!queue)
		return;
	receive->op.flags |= RP_OP_QUEUED;
	receive->earlier = queue->last;
	receive->later = 0;
	*(queue->last ? &rp_request_at(queue->last)->later : &queue->first) = rp_probe_ref(receive);
	queue->last = rp_probe_ref(receive);
}

static void
dequeue(struct rp_word_slot *queue, struct rp_request *receive)
{
	if (!(receive->op.flags & RP_OP_QUEUED))
		return;
	receive->op.flags &= ~RP_OP_QUEUED;
	*(receive->earlier ? &rp_request_at(receive->earlier)->later : &queue->first) =
	    receive->later;
	*(receive->later ? &rp_request_at(receive->later)->earlier : &queue->last) =
	    receive->earlier;
}

/* Whether RECEIVE could have taken the message of RECEIPT. */
static bool
fits(const struct rp_request *receive, const struct rp_receipt *receipt)
{
	const struct rp_map_message *wanted = &receive->op.message;

	return receive->op.comm == rp_probe_ref(receipt->comm) &&
	       (wanted->peer == receipt->message.peer || wanted->peer == RP_MAP_ANY) &&
	       (wanted->tag == receipt->message.tag || wanted->tag == RP_MAP_ANY);
}

/* Whether QUEUE has a receive that was posted before that of RECEIPT, and that its message fits. */
static bool
has_earlier(const struct rp_word_slot *queue, const struct rp_receipt *receipt)
{
	const struct rp_request *receive = rp_request_at(queue ? queue->first : 0);

	for (int i = 0; receive && receive->posts <= receipt->posts_before; i++) {
		if (i == WILDCARDS_SEARCHED || fits(receive, receipt))
			return true;
		receive = rp_request_at(receive->later);
	}
	return false;
}

static bool
is_in_doubt(const struct rp_receipt *receipt)
{
	return has_earlier(&wildcards, receipt) ||
	       has_earlier(count_of(false, receipt->comm, receipt->message), receipt);
}

static bool
is_alike(const struct rp_receipt *a, const struct rp_receipt *b)
{
	return a->comm == b->comm && a->message.peer == b->message.peer &&
	       a->message.tag == b->message.tag;
}

/* Lets trace-run have the event of the Ith, and what follows it up to the next that is held. */
static void
settle(int i)
{
	struct rp_map_thread *thread = tentative[i].thread;
	uint64_t held = 0;

	memmove(&tentative[i], &tentative[i + 1], (size_t)(--tentatives - i) * sizeof(*tentative));
	for (i = tentatives; i-- > 0;)
		if (tentative[i].thread == thread && tentative[i].event > thread->released)
			held = tentative[i].event;
	atomic_store_explicit(&thread->held, held, memory_order_release);
}

static RP_RARE void
settle_certain(void)
{
	for (int i = tentatives; i-- > 0;)
		if (!is_in_doubt(&tentative[i].receipt))
			settle(i);
}

RP_RARE void
rp_number_withdrawn(struct rp_request *receive)
{
	rp_mpi_lock();
	if (receive->op.flags & RP_OP_QUEUED)
		dequeue(queue_of(receive), receive);
	settle_certain();
	rp_mpi_unlock();
}

/* The tentative one with the highest number below NUMBER that was posted after RECEIPT, or NULL. */
static struct tentative *
last_overtaker(const struct rp_receipt *receipt, uint64_t number)
{
	struct tentative *last = NULL;

	for (struct tentative *other = tentative; other < tentative + tentatives; other++)
		if (is_alike(&other->receipt, receipt) &&
		    other->receipt.posts_before >= receipt->request->posts &&
		    other->number < number && (!last || other->number > last->number))
			last = other;
	return last;
}

/* Moves RECEIPT, which has NUMBER, before the later receives that the program completed first. */
static uint64_t
put_in_order(const struct rp_receipt *receipt, uint64_t number)
{
	struct rp_map *map = rp_probe_at(0);
	struct tentative *other;

	while (receipt->request && (other = last_overtaker(receipt, number))) {
		uint64_t lower = other->number;

		map->unordered = true;
		if (!rp_span_renumber(other->thread, other->event, number))
			break;
		other->number = number;
		number = lower;
	}
	return number;
}

static __attribute__((noinline)) uint64_t
number_in_doubt(struct rp_map_thread *thread, const struct rp_receipt *receipt, uint64_t number)
{
	struct rp_map_mark mark;

	number = put_in_order(receipt, number);
	mark = rp_map_mark(RP_MAP_RECEIVES, receipt->comm->key, number);
	settle_certain();
	if (receipt->unlisted)
		return number;
	if (!is_in_doubt(receipt)) {
		rp_span_add_message(receipt->message, mark);
		return number;
	}
	if (tentatives == MOST_TENTATIVE)
		settle(0);
	tentative[tentatives++] = (struct tentative){*receipt, number, thread,
	                                             rp_span_hold_message(receipt->message, mark)};
	return number;
}

static bool
has_tentative(const struct rp_receipt *receipt)
{
	for (int i = 0; i < tentatives; i++)
		if (is_alike(&tentative[i].receipt, receipt))
			return true;
	return false;
}

static void
number_earlier(struct rp_word_slot *count, const struct rp_receipt *receipt)
{
	for (struct rp_request *receive = rp_request_at(count->first);
	     receive && receive->posts <= receipt->posts_before;
	     receive = rp_request_at(receive->later))
		if (fits(receive, receipt) && !(receive->op.flags & RP_OP_CANCELLED)) {
			receive->op.number = ++count->value;
			dequeue(count, receive);
		}
}

uint64_t
rp_number_receive(struct rp_map_thread *thread, const struct rp_receipt *receipt,
                  struct rp_map_mark *mark)
{
	struct rp_request *request = receipt->request;
	uint64_t number = request ? request->op.number : 0;
	struct rp_word_slot *count = count_of(false, receipt->comm, receipt->message);

	if (request)
		dequeue(has_wildcard(request) ? &wildcards : count, request);
	if (!count)
		return 0;
	if (!number && (has_earlier(&wildcards, receipt) || has_tentative(receipt)))
		return number_in_doubt(thread, receipt, ++count->value);
	if (!number) {
		number_earlier(count, receipt);
		number = ++count->value;
	}
	if (mark)
		*mark = rp_map_mark(RP_MAP_RECEIVES, receipt->comm->key, number);
	else if (!receipt->unlisted)
		rp_span_add_message(receipt->message,
		                    rp_map_mark(RP_MAP_RECEIVES, receipt->comm->key, number));
	if (tentatives)
		settle_certain();
	return number;
}
