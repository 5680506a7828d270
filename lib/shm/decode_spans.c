/* Spans from the threads' rings. A traced program waits for this when it is quicker than we are. */
#include "base/hashtable.h"
#include "shm/decode_private.h"
#include "shm/ticks.h"

enum { EIGHT_DIGITS = 100000000 };
enum { LOOK_AHEAD = 16, ROOM_FOR_NUMBERS = 12 * RP_DIGITS_ROOM, LONGEST_LIST = RP_MAX_LINE / 4 };

static inline __attribute__((always_inline)) char *
put_text(char *to, struct rp_str text, char after)
{
	memcpy(to, text.p, text.n); /* Strict C would make a call of mempcpy. */
	to[text.n] = after;
	return to + text.n + 1;
}

/* Quicker for a TEXT that has a STRIDE of room after it, as ids and paths do. */
static inline char *
put_kept(char *to, struct rp_str text, char after)
{
	for (size_t at = 0; at < text.n; at += STRIDE)
		memcpy(to + at, text.p + at, STRIDE);
	to[text.n] = after;
	return to + text.n + 1;
}

/* Inlined, so that each attr's usual size is predicted on its own. */
static inline __attribute__((always_inline)) char *
put_number(char *to, int64_t number, char after)
{
	if ((uint64_t)number < 10) {
		*to++ = (char)('0' + number);
	} else if ((uint64_t)number < EIGHT_DIGITS) {
		uint64_t digits = rp_spread_digits((uint64_t)number);

		to = rp_put_spread(to, digits, 8 - __builtin_ctzll(digits) / 8);
	} else {
		to = rp_put_digits(to, (uint64_t)number);
	}
	*to = after;
	return to + 1;
}

/* The first eleven digits of a time since the epoch seldom change. */
static inline char *
put_time(struct rp_shm_decoder *decoder, char *to, uint64_t time)
{
	uint64_t era = time / EIGHT_DIGITS;

	if (!era)
		return put_number(to, (int64_t)time, '\t');
	if (era != decoder->era) {
		decoder->era = era;
		decoder->era_length =
		    (size_t)(rp_put_digits(decoder->era_text, era) - decoder->era_text);
	}
	memcpy(to, decoder->era_text, sizeof(decoder->era_text));
	to = rp_put_spread(to + decoder->era_length, rp_spread_digits(time % EIGHT_DIGITS), 8);
	*to = '\t';
	return to + 1;
}

static inline char *
put_comm(struct rp_shm_decoder *decoder, char *to, uint64_t key, char after)
{
	return key ? put_text(to, (struct rp_str){rp_shm_decoder_comm(decoder, key).p, 16}, after)
	           : put_number(to, 0, after);
}

/* Each attr ends with a space; the last of those becomes the newline. */
static inline __attribute__((always_inline)) char *
put_attr(char *to, struct rp_str key, int64_t number)
{
	return number < 0 ? to : put_number(put_text(to, key, '='), number, ' ');
}

/* Empties the LIST, which ends with a comma. */
static inline char *
put_list(char *to, struct rp_str key, struct rp_buf *list)
{
	if (list->n)
		to = put_text(put_text(to, key, '='), (struct rp_str){list->p, list->n - 1}, ' ');
	list->n = 0;
	return to;
}

static inline char *
put_attrs(struct rp_shm_decoder *decoder, char *to, const struct rp_map_event *event)
{
	enum rp_map_role role = event->mark.number_and_role % RP_MAP_ROLES;
	int64_t number = (int64_t)(event->mark.number_and_role / RP_MAP_ROLES);

	if (role != RP_MAP_JOINS)
		to = put_attr(to, RP_STR("peer"), event->message.peer);
	to = put_attr(to, RP_STR("tag"), event->message.tag);
	to = put_attr(to, RP_STR("bytes"), event->message.bytes);
	if (role >= RP_MAP_ON_COMM)
		to = put_comm(decoder, put_text(to, RP_STR("comm"), '='), event->mark.comm, ' ');
	switch (role) {
	case RP_MAP_SENDS:
		return put_attr(to, RP_STR("send"), number);
	case RP_MAP_RECEIVES:
		return put_attr(to, RP_STR("recv"), number);
	case RP_MAP_JOINS:
		return put_attr(put_attr(to, RP_STR("seq"), number), RP_STR("root"),
		                event->message.peer);
	case RP_MAP_LEFT_OPEN:
		return put_attr(to, RP_STR("open"), 1);
	default:
		return to;
	}
}

static void
list_message(struct rp_shm_decoder *decoder, struct thread *thread,
             const struct rp_map_event *event)
{
	uint64_t mark = event->mark.number_and_role;
	struct rp_buf *list =
	    mark % RP_MAP_ROLES == RP_MAP_SENDS ? &thread->sent : &thread->received;
	char *to;

	if (list->n > LONGEST_LIST)
		return;
	to = put_number(rp_buf_room(list, ROOM_FOR_NUMBERS), (int64_t)(mark / RP_MAP_ROLES), ':');
	to = put_number(to, event->message.peer & INT32_MAX, ':');
	to = put_number(to, event->message.tag & INT32_MAX, ':');
	to = put_comm(decoder, to, event->mark.comm, ':');
	to = put_number(to, RP_MAX(event->message.bytes, 0), ',');
	list->n = (size_t)(to - list->p);
}

void
rp_shm_decoder_span(struct rp_shm_decoder *decoder, struct thread *thread,
                    const struct rp_map_event *event)
{
	const struct rp_map *map = decoder->mapping->map;
	const struct node **recent = &decoder->recent[event->node / 64 % RECENT];
	int64_t start = rp_ticks_to_time(map, event->start),
	        end = rp_ticks_to_time(map, event->end);
	struct rp_buf *line = &decoder->lines;
	char *to, *attrs;

	if ((!*recent || (*recent)->ref != event->node) &&
	    !(*recent = rp_table_get(decoder->nodes, RP_KEY(event->node)))) {
		decoder->damaged = true;
		return;
	}
	to = rp_buf_room(line, thread->id.n + (*recent)->path.n + thread->sent.n +
	                           thread->received.n + ROOM_FOR_NUMBERS);
	to = put_kept(put_text(to, RP_STR("span"), '\t'), thread->id, '\t');
	to = put_number(put_time(decoder, to, (uint64_t)start), RP_MAX(end - start, 0), '\t');
	to = attrs = (*recent)->path.n ? put_kept(to, (*recent)->path, '\t')
	                               : put_text(to, RP_STR("-"), '\t');
	to = put_attrs(decoder, to, event);
	to = put_list(put_list(to, RP_STR("send"), &thread->sent), RP_STR("recv"),
	              &thread->received);
	if (to == attrs)
		to = put_text(to, RP_STR("-"), ' ');
	to[-1] = '\n';
	line->n = (size_t)(to - line->p);
	if (line->n >= HAND_OVER_AT)
		rp_shm_decoder_hand_over(decoder, HAND_OVER_AT);
}

/* The first event that is still to be written, of those before HEAD that the RING has. */
static uint64_t
first_unwritten(struct rp_shm_decoder *decoder, const struct thread *thread,
                const struct rp_map_event *ring, uint64_t head)
{
	uint64_t size = rp_map_ring_events(decoder->mapping->map),
	         first = head - RP_MIN(head, size);

	if (thread->written || !thread->skipped) {
		decoder->overtaken |= head - thread->written > size;
		return head - RP_MIN(head - thread->written, size);
	}
	while (first != head && (int32_t)(ring[first % size].spans_before - thread->skipped) < 0)
		first++;
	decoder->overtaken |=
	    first != head && ring[first % size].spans_before != (uint32_t)thread->skipped;
	return first;
}

/* The events before this one will not change. */
static uint64_t
end_of_events(const struct rp_shm_decoder *decoder, const struct thread *thread)
{
	uint64_t head = thread->mapped->head;
	uint64_t held = decoder->is_last || decoder->mapping->old ? 0 : thread->mapped->held;

	return held ? RP_MAX(RP_MIN(head, held - 1), thread->written) : head;
}

static uint64_t
write_events(struct rp_shm_decoder *decoder, struct thread *thread)
{
	uint64_t size = rp_map_ring_events(decoder->mapping->map), mask = size - 1;
	const struct rp_map_event *ring =
	    rp_shm_decoder_follow(decoder, thread->mapped->events, size * sizeof(*ring), SIZE_MAX);
	uint64_t head = end_of_events(decoder, thread);
	uint64_t first = ring ? first_unwritten(decoder, thread, ring, head) : head;

	if (!decoder->is_last) /* The program can fill the rest of the ring meanwhile. */
		head = first + RP_MIN(head - first, size / 4);
	rp_shm_decoder_learn_nodes(decoder, thread);
	for (uint64_t next = first; next != head; next++) {
		const struct rp_map_event *event = &ring[next & mask];

		if (head - next > LOOK_AHEAD) /* They are in another core's cache. */
			__builtin_prefetch(&ring[(next + LOOK_AHEAD) & mask]);
		(event->node ? rp_shm_decoder_span : list_message)(decoder, thread, event);
	}
	decoder->overtaken |= thread->mapped->head - first > size;
	thread->written = head;
	return head - first;
}

uint64_t
rp_shm_decoder_backlog(struct rp_shm_decoder *decoder)
{
	uint64_t count = 0;

	rp_shm_decoder_learn_threads(decoder);
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++) {
		const struct thread *thread = rp_table_at(decoder->threads, i);

		count += thread->mapped->head - thread->written;
	}
	return count;
}

uint64_t
rp_shm_decoder_spans(struct rp_shm_decoder *decoder)
{
	uint64_t count = 0;

	rp_shm_decoder_learn_threads(decoder);
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++)
		count += write_events(decoder, rp_table_at(decoder->threads, i));
	rp_shm_decoder_hand_over(decoder, 1);
	return count;
}

void
rp_shm_decoder_release(struct rp_shm_decoder *decoder)
{
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++) {
		struct thread *thread = rp_table_at(decoder->threads, i);

		thread->mapped->tail = thread->written;
	}
}

bool
rp_shm_decoder_needs_release(const struct rp_shm_decoder *decoder)
{
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++) {
		const struct thread *thread = rp_table_at(decoder->threads, i);

		if (thread->mapped->head - thread->mapped->tail >
		    rp_map_ring_events(decoder->mapping->map) / 8)
			return true;
	}
	return false;
}

bool
rp_shm_decoder_skip_span(struct rp_shm_decoder *decoder, int32_t number)
{
	struct thread *thread;

	rp_shm_decoder_learn_threads(decoder);
	thread = rp_table_get(decoder->threads, RP_KEY(number));
	if (!thread || thread->skipped == thread->mapped->head - thread->mapped->extras)
		return false;
	thread->skipped++;
	return true;
}
