/* The decoder: the functions that led to a node. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "shm/decode_private.h"
#include "shm/sampling.h"

static void
add_offsets(struct rp_buf *out, const struct rp_shm_caller *callers, size_t count)
{
	struct rp_buf place = {0};

	while (count-- > 0) {
		place.n = 0;
		rp_buf_printf(&place, "%.*s+0x%" PRIx64,
		              RP_FMT(rp_str_basename(callers[count].module)),
		              callers[count].offset);
		if (callers[count].module.n)
			rp_path_add_raw(out, (struct rp_frame){.name = rp_buf_str(&place)});
	}
	rp_buf_free(&place);
}

static void
name_frames(struct rp_shm_decoder *decoder, struct rp_buf *out, rp_ref ref, bool of_region)
{
	RP_ARRAY(struct rp_shm_caller) callers = {0};
	const struct rp_map_frame *frame;

	for (size_t below = SIZE_MAX;
	     (frame = rp_shm_decoder_follow(decoder, ref, sizeof(*frame), below));
	     below = ref, ref = frame->caller)
		*RP_PUSH(callers) =
		    (struct rp_shm_caller){rp_shm_decoder_text(decoder, frame->module),
		                           frame->module ? frame->offset : frame->address};
	if (decoder->setup.name_callers)
		decoder->setup.name_callers(decoder->setup.locator, out, callers.v, callers.n,
		                            of_region);
	else
		add_offsets(out, callers.v, callers.n);
	free(callers.v);
}

/* Names that the sampler has left in the mapping need neither libdw nor the program's files. */
struct rp_str
rp_shm_decoder_call_path(struct rp_shm_decoder *decoder, rp_ref ref, bool of_region)
{
	const struct rp_map_frame *frame =
	    rp_shm_decoder_follow(decoder, ref, sizeof(*frame), SIZE_MAX);
	struct rp_buf text = {0};
	struct rp_str *path;
	bool fresh;

	if (!frame)
		return RP_STR("");
	path = rp_table_put(decoder->call_paths, RP_KEY(ref), &fresh);
	if (!fresh)
		return *path;
	if (frame->named)
		rp_shm_decoder_add_sampled(decoder, &text, frame->named);
	else
		name_frames(decoder, &text, ref, of_region);
	*path = rp_arena_copy(&decoder->arena, rp_buf_str(&text));
	rp_buf_free(&text);
	return *path;
}
