/* The decoder: the profile, peaks and the proc record. */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "shm/death.h"
#include "shm/decode_private.h"
#include "shm/ticks.h"

struct rp_shm_decoder *
rp_shm_decoder_create(const struct rp_mapping *mapping, struct rp_shm_decoder_setup setup)
{
	struct rp_shm_decoder *decoder = rp_alloc(1, sizeof(*decoder));

	decoder->mapping = mapping;
	decoder->setup = setup;
	decoder->threads = rp_table_create(sizeof(struct thread));
	decoder->nodes = rp_table_create(sizeof(struct node));
	decoder->call_paths = rp_table_create(sizeof(struct rp_str));
	return decoder;
}

void
rp_shm_decoder_destroy(struct rp_shm_decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++) {
		struct thread *thread = rp_table_at(decoder->threads, i);

		free(thread->nodes.v);
		rp_buf_free(&thread->sent);
		rp_buf_free(&thread->received);
	}
	rp_table_destroy(decoder->threads);
	rp_table_destroy(decoder->nodes);
	rp_table_destroy(decoder->call_paths);
	rp_arena_free(&decoder->arena);
	rp_buf_free(&decoder->lines);
	rp_buf_free(&decoder->text);
	rp_buf_free(&decoder->name);
	rp_buf_free(&decoder->place);
	rp_buf_free(&decoder->comm_text);
	free(decoder);
}

static void
add_up_children(struct rp_shm_decoder *decoder, uint64_t end)
{
	for (size_t i = 0; i < rp_table_count(decoder->nodes); i++) {
		const struct node *node = rp_table_at(decoder->nodes, i);

		if (node->parent)
			node->parent->children = rp_end_of(node->parent->children,
			                                   rp_shm_decoder_time(decoder, node, end));
	}
}

static void
write_profile(struct rp_shm_decoder *decoder, struct thread *thread, uint64_t end)
{
	for (size_t i = 0; i < thread->nodes.n; i++) {
		const struct node *node = thread->nodes.v[i];
		const struct rp_map_node *mapped = node->mapped;
		int64_t own =
		    rp_shm_decoder_time(decoder, node, end) - node->children - node->sampled;

		if (!mapped->calls)
			continue;
		rp_attr_add_number(&decoder->text, "calls", mapped->calls & INT64_MAX);
		if (mapped->bytes)
			rp_attr_add_number(&decoder->text, "bytes", mapped->bytes & INT64_MAX);
		if (mapped->sent && !decoder->mapping->old)
			rp_attr_add_number(&decoder->text, "sent", mapped->sent & INT64_MAX);
		if (mapped->start || mapped->left_open)
			rp_attr_add_number(&decoder->text, "open", 1);
		rp_shm_decoder_write(decoder, (struct rp_fields){.kind = RP_PROF,
		                                                 .id = thread->id,
		                                                 .value = RP_MAX(own, 0),
		                                                 .path = node->path});
	}
}

static void
write_open_spans(struct rp_shm_decoder *decoder, struct thread *thread, uint64_t end)
{
	for (size_t i = thread->nodes.n; i-- > 0;) {
		const struct node *node = thread->nodes.v[i];
		struct rp_map_event event = {node->mapped->start,
		                             end,
		                             {RP_MAP_NO_BYTES, RP_MAP_NO_PEER, RP_MAP_NO_TAG},
		                             rp_map_mark(RP_MAP_LEFT_OPEN, 0, 0),
		                             node->ref,
		                             0};

		if (event.start)
			rp_shm_decoder_span(decoder, thread, &event);
	}
}

static void
write_peak(struct rp_shm_decoder *decoder, struct rp_str id, struct rp_str space, uint64_t bytes,
           struct rp_str path)
{
	rp_attr_add(&decoder->text, "space", space);
	rp_shm_decoder_write(
	    decoder, (struct rp_fields){
	                 .kind = RP_PEAK, .id = id, .value = bytes & INT64_MAX, .path = path});
}

static void
write_space(struct rp_shm_decoder *decoder, struct rp_str id, const struct rp_map_space *space)
{
	struct rp_str name = {space->name, strnlen(space->name, sizeof(space->name))};
	const struct rp_map_allocation *allocation;
	size_t below = SIZE_MAX;

	write_peak(decoder, id, name, space->peak, RP_STR(""));
	for (rp_ref ref = space->allocations;
	     (allocation = rp_shm_decoder_follow(decoder, ref, sizeof(*allocation), below));
	     below = ref, ref = allocation->older) {
		const struct node *label = rp_table_get(decoder->nodes, RP_KEY(allocation->label));

		if (label && label->path.n && allocation->born <= space->peak_at &&
		    space->peak_at < allocation->died)
			write_peak(decoder, id, name, allocation->bytes, label->path);
	}
}

/* Without MPI's start-up and shut-down. */
static int64_t
run_time(const struct rp_map *map, uint64_t end)
{
	uint64_t start = map->started ? map->started : map->clock.origin;
	uint64_t stop = map->leaving_out_since ? map->leaving_out_since : end;
	uint64_t ticks = map->earlier + (stop > start ? stop - start : 0);

	return rp_ticks_to_ns(&map->clock, ticks - RP_MIN(ticks, map->left_out));
}

static void
write_proc(struct rp_shm_decoder *decoder, struct rp_str id, uint64_t end, const char *state,
           struct rp_snapshot snapshot)
{
	const struct rp_map *map = decoder->mapping->map;
	const struct rp_map_samples *samples = rp_shm_decoder_samples(decoder);
	uint64_t start = map->started ? map->started : map->clock.origin;
	struct rp_str exe = rp_shm_decoder_text(decoder, map->exe);

	if (map->size > 0 || map->mpi_size > 0)
		rp_attr_add_number(&decoder->text, "size",
		                   map->size > 0 ? map->size : map->mpi_size);
	rp_attr_add(&decoder->text, "host",
	            (struct rp_str){map->host, strnlen(map->host, sizeof(map->host))});
	rp_attr_add_number(&decoder->text, "pid", map->owner ? map->owner : map->child);
	if (exe.n)
		rp_attr_add(&decoder->text, "exe", exe);
	if (samples)
		rp_attr_add_number(&decoder->text, "sampled", samples->rate);
	rp_attr_add(&decoder->text, "state", rp_str(state));
	rp_shm_decoder_add_condition(decoder, &decoder->text, snapshot);
	rp_map_add_proc_attrs(map, &decoder->text);
	if (snapshot.number)
		rp_attr_add_number(&decoder->text, "snap", snapshot.number);
	rp_shm_decoder_write(
	    decoder, (struct rp_fields){.kind = RP_PROC,
	                                .id = id,
	                                .timed = true,
	                                .time = rp_ticks_to_time(map, start + map->start_up),
	                                .value = run_time(map, end)});
}

/* A dead mapping's last sign of life may be a span that began after trace-run last looked. */
static uint64_t
latest_start(const struct rp_shm_decoder *decoder, uint64_t end)
{
	for (size_t i = 0; i < rp_table_count(decoder->nodes); i++)
		end = RP_MAX(end,
		             ((const struct node *)rp_table_at(decoder->nodes, i))->mapped->start);
	return end;
}

const char *
rp_shm_decoder_finish(struct rp_shm_decoder *decoder, uint64_t end, const char *state, bool spans)
{
	const struct rp_map *map = decoder->mapping->map;
	uint64_t progress = rp_shm_decoder_progress(decoder);
	/* A hung rank that is then killed must keep its snapshot current: that has the stacks. */
	bool keeps_snapshot = rp_map_death(map)->snapshot_is_final ||
	                      (map->snap_holds && map->snap_progress == progress && !map->ended);
	struct rp_snapshot snapshot = {
	    map->snap ? (map->snap & INT32_MAX >> 1) + !keeps_snapshot : 0, end,
	    !map->ended && !keeps_snapshot && !rp_map_is_still(map, progress)};
	struct rp_id process = rp_map_id(map);
	struct rp_str id;

	decoder->is_last = true;
	if (spans)
		rp_shm_decoder_spans(decoder);
	rp_shm_decoder_prepare(decoder);
	decoder->text.n = 0;
	if (!keeps_snapshot) { /* The state of a rank that moves meanwhile is torn. */
		rp_shm_decoder_state(decoder, snapshot);
		snapshot.moving |= !map->ended && progress != rp_shm_decoder_progress(decoder);
	}
	end = latest_start(decoder, end);
	decoder->text.n = 0;
	rp_id_format(&decoder->text, &process);
	id = rp_arena_copy(&decoder->arena, rp_buf_str(&decoder->text));
	decoder->text.n = 0;
	write_proc(decoder, id, end, state, snapshot);
	add_up_children(decoder, end);
	if (!spans)
		rp_shm_decoder_write_samples(decoder, end, run_time(map, end));
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++)
		(spans ? write_open_spans : write_profile)(decoder,
		                                           rp_table_at(decoder->threads, i), end);
	rp_shm_decoder_traffic(decoder, id);
	for (int i = 0; i < RP_MAP_SPACES && map->spaces[i].name[0]; i++)
		write_space(decoder, id, &map->spaces[i]);
	if (map->resident)
		write_peak(decoder, id, RP_STR("process"), map->resident, RP_STR(""));
	rp_shm_decoder_hand_over(decoder, 1);
	if (decoder->damaged)
		return "the probe's memory is damaged; the program may have overwritten it";
	if (map->warnings[RP_MAP_NO_ROOM])
		return "the probe ran out of room, so some calls are missing";
	return spans && (decoder->overtaken || map->warnings[RP_MAP_UNWATCHED] ||
	                 map->dropped[RP_PART_SPANS])
	           ? "some spans were lost"
	           : NULL;
}

void
rp_map_warn(const struct rp_map *map)
{
	static const char *const texts[RP_MAP_WARNINGS] = {
	    [RP_MAP_EXTRA_POP] = "ended a region when none was open; that is ignored",
	    [RP_MAP_TOO_DEEP] =
	        "nested regions more than 2048 deep; the deeper ones count as part of their parent",
	    [RP_MAP_SECOND_MPI] =
	        "started an MPI program while another was measured; only the first is",
	};

	for (int i = 0; i < RP_MAP_WARNINGS; i++)
		if (texts[i] && map->warnings[i])
			rp_warn("rank %d %s", map->rank, texts[i]);
	if (map->missing_function)
		rp_warn("rank %d called an MPI function that none of its libraries has", map->rank);
	for (int i = RP_PART_REQUESTS; i < RP_MAP_PARTS; i++)
		if (map->dropped[i])
			rp_warn("rank %d had no room to record all its %s", map->rank,
			        rp_map_part_name(i));
}
