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
enum { NUMBERINGS = 31 };

struct tentative {
	struct rp_receipt receipt;
	uint64_t number;
	struct rp_map_thread *thread;
	uint64_t event; /* from 1, or 0 if there is no trace */
};

/* Communicators are spread over several of these, so that threads seldom share a lock. */
static struct numbering {
	_Alignas(128) atomic_bool locked;
	_Atomic uint64_t posted; /* non-blocking receives */

	/* A slot has the last number, and in FIRST and LAST the receives that wait for one. */
	struct rp_word_table counts;
	struct rp_word_slot wildcards;
} numberings[NUMBERINGS];

/* Under rp_mpi_lock, which is taken second. */
static struct tentative tentative[MOST_TENTATIVE]; /* oldest first */
static _Atomic int tentatives;

static inline struct numbering *
numbering_of(const struct rp_map_comm *comm)
{
	return &numberings[comm->key % NUMBERINGS];
}

static inline struct numbering *
lock_numbering(const struct rp_map_comm *comm)
{
	struct numbering *self = numbering_of(comm);

	rp_spin_lock(&self->locked);
	return self;
}

uint64_t
rp_posts_so_far(const struct rp_map_comm *comm)
{
	return rp_mpi.numbers && comm ? numbering_of(comm)->posted : 0;
}

static inline struct rp_word_slot *
count_of(bool sends, const struct rp_map_comm *comm, struct rp_map_message message)
{
	uint64_t key = (((uint64_t)message.peer + 1) * 2 + sends) * COUNTS_A_PEER +
	               (comm->key + (uint64_t)message.tag) % COUNTS_A_PEER;
	struct rp_word_slot *count = rp_word_put(&numbering_of(comm)->counts, key);

	if (!count)
		rp_probe_drop(RP_PART_SPANS);
	return count;
}

uint64_t
rp_number_send(const struct rp_map_comm *comm, struct rp_map_message message)
{
	struct numbering *self = lock_numbering(comm);
	struct rp_word_slot *count = count_of(true, comm, message);
	uint64_t number = count ? ++count->value : 0;

	rp_spin_unlock(&self->locked);
	return number;
}

RP_RARE void
rp_unnumber_send(const struct rp_map_comm *comm, struct rp_map_message message, uint64_t number)
{
	struct numbering *self = lock_numbering(comm);
	struct rp_word_slot *count = count_of(true, comm, message);

	if (count && number && count->value == number)
		count->value--;
	rp_spin_unlock(&self->locked);
}

static bool
has_wildcard(const struct rp_request *receive)
{
	return receive->op.message.peer == RP_MAP_ANY || receive->op.message.tag == RP_MAP_ANY;
}

static struct rp_word_slot *
queue_of(const struct rp_request *receive)
{
	const struct rp_map_comm *comm = rp_probe_at(receive->op.comm);

	return has_wildcard(receive) ? &numbering_of(comm)->wildcards
	                             : count_of(false, comm, receive->op.message);
}

static void
enqueue(struct rp_word_slot *queue, struct rp_request *receive)
{
	receive->is_queued = true;
	receive->earlier = queue->last;
	receive->later = 0;
	*(queue->last ? &rp_request_at(queue->last)->later : &queue->first) = rp_probe_ref(receive);
	queue->last = rp_probe_ref(receive);
}

void
rp_number_posted(struct rp_request *receive)
{
	struct numbering *self = lock_numbering(rp_probe_at(receive->op.comm));
	struct rp_word_slot *queue = queue_of(receive);

	receive->posts = self->posted + 1;
	atomic_store_explicit(&self->posted, receive->posts, memory_order_relaxed);
	receive->op.number = 0;
	if (queue)
		enqueue(queue, receive);
	rp_spin_unlock(&self->locked);
}

static void
dequeue(struct rp_word_slot *queue, struct rp_request *receive)
{
	if (!receive->is_queued)
		return;
	receive->is_queued = false;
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
	return has_earlier(&numbering_of(receipt->comm)->wildcards, receipt) ||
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

static void
settle_certain(const struct numbering *self)
{
	for (int i = tentatives; i-- > 0;)
		if (numbering_of(tentative[i].receipt.comm) == self &&
		    !is_in_doubt(&tentative[i].receipt))
			settle(i);
}

static __attribute__((noinline)) void
lock_and_settle(const struct numbering *self)
{
	rp_mpi_lock();
	settle_certain(self);
	rp_mpi_unlock();
}

RP_RARE void
rp_number_withdrawn(struct rp_request *receive)
{
	struct numbering *self = lock_numbering(rp_probe_at(receive->op.comm));

	if (receive->is_queued)
		dequeue(queue_of(receive), receive);
	lock_and_settle(self);
	rp_spin_unlock(&self->locked);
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

static uint64_t
number_in_doubt(struct rp_map_thread *thread, const struct rp_receipt *receipt, uint64_t number)
{
	struct rp_map_mark mark;

	number = put_in_order(receipt, number);
	mark = rp_map_mark(RP_MAP_RECEIVES, receipt->comm->key, number);
	settle_certain(numbering_of(receipt->comm));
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

/* Returns 0 if there is no doubt. */
static __attribute__((noinline)) uint64_t
number_if_in_doubt(struct rp_map_thread *thread, const struct rp_receipt *receipt,
                   struct rp_word_slot *count)
{
	uint64_t number = 0;

	rp_mpi_lock();
	if (has_earlier(&numbering_of(receipt->comm)->wildcards, receipt) || has_tentative(receipt))
		number = number_in_doubt(thread, receipt, ++count->value);
	rp_mpi_unlock();
	return number;
}

static uint64_t
number_receive(struct numbering *self, struct rp_map_thread *thread,
               const struct rp_receipt *receipt, struct rp_map_mark *mark)
{
	struct rp_request *request = receipt->request;
	uint64_t number = request ? request->op.number : 0;
	struct rp_word_slot *count = count_of(false, receipt->comm, receipt->message);

	if (request)
		dequeue(has_wildcard(request) ? &self->wildcards : count, request);
	if (!count)
		return 0;
	if (!number && (self->wildcards.first || tentatives) &&
	    (number = number_if_in_doubt(thread, receipt, count)))
		return number;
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
		lock_and_settle(self);
	return number;
}

uint64_t
rp_number_receive(struct rp_map_thread *thread, const struct rp_receipt *receipt,
                  struct rp_map_mark *mark)
{
	struct numbering *self = lock_numbering(receipt->comm);
	uint64_t number = number_receive(self, thread, receipt, mark);

	rp_spin_unlock(&self->locked);
	return number;
}
