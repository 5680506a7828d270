/* The decoder: a rank's traffic, the counts of its messages, and their type signatures. */
#include <inttypes.h>

#include "shm/decode_state.h"

static int
compare_ranks(const void *a, const void *b)
{
	return RP_COMPARE(((const struct rp_map_peer *)a)->rank,
	                  ((const struct rp_map_peer *)b)->rank);
}

static void
add_to(struct rp_map_peer *sum, const struct rp_map_peer *peer)
{
	sum->messages += peer->messages;
	sum->bytes += peer->bytes;
	for (int i = 0; i < RP_COUNT_WORDS; i++) {
		sum->sent[i] += peer->sent[i];
		sum->received[i] += peer->received[i];
	}
}

/* The sums over all threads, by rank. */
static struct rp_table *
sum_peers(struct rp_shm_decoder *decoder)
{
	struct rp_table *sums = rp_table_create(sizeof(struct rp_map_peer));
	const struct rp_map_thread *thread;
	const struct rp_map_peer *peer;

	for (size_t i = 0; !decoder->mapping->old && (thread = rp_shm_thread_at(decoder, i)); i++)
		for (size_t ref = thread->peers, below = SIZE_MAX;
		     (peer = rp_shm_decoder_follow(decoder, ref, sizeof(*peer), below));
		     below = ref, ref = peer->older) {
			int32_t rank = peer->rank & INT32_MAX;
			struct rp_map_peer *sum = rp_table_put(sums, RP_KEY(rank), NULL);

			sum->rank = rank;
			add_to(sum, peer);
		}
	return sums;
}

/* The attrs so far say which messages these are. */
static void
write_traffic(struct rp_shm_decoder *decoder, struct rp_str id, uint64_t messages, uint64_t bytes)
{
	rp_attr_add_number(&decoder->text, "messages", messages & INT64_MAX);
	if (messages)
		rp_shm_decoder_write(
		    decoder,
		    (struct rp_fields){.kind = RP_TRAFFIC, .id = id, .value = bytes & INT64_MAX});
	decoder->text.n = 0;
}

static void
write_size_classes(struct rp_shm_decoder *decoder, struct rp_str id)
{
	const struct rp_map_thread *thread;

	for (int class = 0; class < RP_MAP_SIZE_CLASSES; class ++) {
		uint64_t messages = 0, bytes = 0;

		for (size_t i = 0; (thread = rp_shm_thread_at(decoder, i)); i++) {
			messages += thread->sizes[class].messages;
			bytes += thread->sizes[class].bytes;
		}
		rp_attr_add_number(&decoder->text, "upto", class ? INT64_C(1) << (class - 1) : 0);
		write_traffic(decoder, id, messages, bytes);
	}
}

void
rp_shm_decoder_traffic(struct rp_shm_decoder *decoder, struct rp_str id)
{
	const struct rp_map_thread *thread;
	struct rp_map_peer others = {0};
	struct rp_table *sums;
	void **peers;

	if (decoder->mapping->old)
		return;
	sums = sum_peers(decoder);
	peers = rp_table_sorted(sums, compare_ranks);
	for (size_t i = 0; i < rp_table_count(sums); i++) {
		const struct rp_map_peer *peer = peers[i];

		rp_attr_add_number(&decoder->text, "peer", peer->rank);
		write_traffic(decoder, id, peer->messages, peer->bytes);
	}
	for (size_t i = 0; (thread = rp_shm_thread_at(decoder, i)); i++)
		add_to(&others, &thread->other_peers);
	rp_attr_add(&decoder->text, "peer", RP_STR("other"));
	write_traffic(decoder, id, others.messages, others.bytes);
	write_size_classes(decoder, id);
	free(peers);
	rp_table_destroy(sums);
}

/* Words that are zero are empty, and left out at the end. */
static void
add_words(struct state_writer *self, const char *key, const uint64_t *words)
{
	int count = RP_COUNT_WORDS;

	while (count && !words[count - 1])
		count--;
	self->scratch.n = 0;
	for (int i = 0; i < count; i++)
		rp_buf_printf(&self->scratch, "%s%.0" PRIx64, i ? "," : "", words[i]);
	if (count)
		rp_attr_add_escaped(self->attrs, key, rp_buf_str(&self->scratch));
}

static void
write_typed(struct state_writer *self, const struct rp_map_typed *typed)
{
	const struct node *node = rp_shm_node_at(self->decoder, typed->node);
	struct rp_str type = {typed->type, strnlen(typed->type, sizeof(typed->type))};
	bool is_collective = typed->kind == RP_OP_COLLECTIVE;

	if (is_collective) {
		rp_attr_add_number(self->attrs, "first", typed->first & INT64_MAX);
	} else {
		rp_attr_add_number(self->attrs, "peer", typed->peer & INT32_MAX);
		rp_attr_add_number(self->attrs, "tag", typed->tag & INT32_MAX);
	}
	rp_attr_add(self->attrs, "type", type.n ? type : RP_STR("any"));
	rp_attr_add(self->attrs, "call", rp_shm_call_name(self->decoder, node));
	if (is_collective || !self->map->unordered)
		rp_buf_printf(self->attrs, " order=%" PRIx64, typed->order);
	rp_state_add_origin(self, typed->comm, node);
	rp_state_write(
	    self,
	    (struct rp_fields){.kind = RP_MSG,
	                       .value = typed->count & INT64_MAX,
	                       .path = rp_str(is_collective               ? "typed_collective"
	                                      : typed->kind == RP_OP_SEND ? "typed_send"
	                                                                  : "typed_receive")},
	    -1);
}

void
rp_state_write_counts(struct state_writer *self)
{
	struct rp_table *sums = sum_peers(self->decoder);
	void **peers = rp_table_sorted(sums, compare_ranks);
	const struct rp_map_typed *typed;

	for (size_t i = 0; i < rp_table_count(sums); i++) {
		const struct rp_map_peer *peer = peers[i];

		rp_attr_add_number(self->attrs, "peer", peer->rank);
		add_words(self, "sent", peer->sent);
		add_words(self, "received", peer->received);
		rp_state_write(self, (struct rp_fields){.kind = RP_COUNTS, .value = -1}, -1);
	}
	free(peers);
	rp_table_destroy(sums);
	for (size_t ref = self->map->typed, below = SIZE_MAX;
	     (typed = rp_shm_decoder_follow(self->decoder, ref, sizeof(*typed), below));
	     below = ref, ref = typed->older)
		write_typed(self, typed);
}
