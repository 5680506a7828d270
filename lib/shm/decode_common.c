/* The decoder: checked access to the mapping, and the output of records. */
#include <inttypes.h>

#include "shm/decode_private.h"
#include "shm/ticks.h"

static size_t
extent(const struct rp_shm_decoder *decoder)
{
	return RP_MIN(decoder->mapping->map->backed, decoder->mapping->size);
}

void *
rp_shm_decoder_follow(struct rp_shm_decoder *decoder, rp_ref ref, size_t size, size_t below)
{
	if (ref >= RP_MAP_HEADER_0_1 && ref < below && ref % 64 == 0 &&
	    ref + size <= extent(decoder))
		return decoder->mapping->base + ref;
	decoder->damaged |= ref != 0;
	return NULL;
}

struct rp_str
rp_shm_decoder_string(const struct rp_shm_decoder *decoder, const char *text)
{
	const char *end = decoder->mapping->base + extent(decoder);

	return text ? (struct rp_str){text, strnlen(text, (size_t)(end - text))} : RP_STR("");
}

struct rp_str
rp_shm_decoder_text(struct rp_shm_decoder *decoder, rp_ref ref)
{
	return rp_shm_decoder_string(decoder, rp_shm_decoder_follow(decoder, ref, 1, SIZE_MAX));
}

struct rp_id
rp_map_id(const struct rp_map *map)
{
	struct rp_id id = {0};

	rp_id_set_physical(&id, RP_NODE, RP_UNNUMBERED, map->host_id);
	rp_id_set(&id, RP_RANK, map->rank & INT32_MAX);
	return id;
}

struct rp_str
rp_shm_decoder_comm(struct rp_shm_decoder *decoder, uint64_t key)
{
	if (!key)
		return RP_STR("0");
	if (key != decoder->comm) {
		decoder->comm = key;
		decoder->comm_text.n = 0;
		rp_buf_printf(&decoder->comm_text, "%016" PRIx64, key);
	}
	return rp_buf_str(&decoder->comm_text);
}

void
rp_shm_decoder_hand_over(struct rp_shm_decoder *decoder, size_t from)
{
	if (decoder->lines.n < from)
		return;
	decoder->setup.write(decoder->setup.context, rp_buf_str(&decoder->lines));
	decoder->lines.n = 0;
}

void
rp_shm_decoder_write(struct rp_shm_decoder *decoder, struct rp_fields fields)
{
	fields.valued = fields.value >= 0;
	fields.attrs = rp_buf_str(&decoder->text);
	rp_fields_format(&decoder->lines, &fields);
	decoder->text.n = 0;
	rp_shm_decoder_hand_over(decoder, HAND_OVER_AT);
}

int64_t
rp_shm_decoder_time(const struct rp_shm_decoder *decoder, const struct node *node, uint64_t end)
{
	uint64_t start = node->mapped->start;

	return rp_ticks_to_ns(&decoder->mapping->map->clock,
	                      node->mapped->ticks + (start && start < end ? end - start : 0));
}
