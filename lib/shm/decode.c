/* The decoder: paths of nodes, the profile, peaks and the proc record. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/demangle.h"
#include "base/hashtable.h"
#include "shm/death.h"
#include "shm/decode_private.h"
#include "shm/ticks.h"

static const char *const type_names[] = {"region", "for",   "reduce", "scan",
                                         "copy",   "fence", "mpi",    ""};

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

static struct rp_str
text_at(const struct rp_shm_decoder *decoder, const char *text)
{
	const char *end = decoder->mapping->base + extent(decoder);

	return text ? (struct rp_str){text, strnlen(text, (size_t)(end - text))} : RP_STR("");
}

struct rp_str
rp_shm_decoder_text(struct rp_shm_decoder *decoder, rp_ref ref)
{
	return text_at(decoder, rp_shm_decoder_follow(decoder, ref, 1, SIZE_MAX));
}

struct rp_id
rp_map_id(const struct rp_map *map)
{
	struct rp_id id = {0};

	rp_id_set_physical(&id, RP_NODE, RP_UNNUMBERED, map->host_id);
	rp_id_set(&id, RP_RANK, map->rank & INT32_MAX);
	return id;
}

/* A copy of the decoder's text, with room to read a STRIDE past its end. */
static struct rp_str
keep_text(struct rp_shm_decoder *decoder)
{
	struct rp_str text = rp_buf_str(&decoder->text);

	return (struct rp_str){
	    memcpy(rp_arena_alloc(&decoder->arena, text.n + STRIDE), text.p, text.n), text.n};
}

void
rp_shm_decoder_learn_threads(struct rp_shm_decoder *decoder)
{
	rp_ref newest = decoder->mapping->map->threads;
	struct rp_map_thread *mapped;
	size_t below = SIZE_MAX;

	for (rp_ref ref = newest;
	     ref != decoder->newest_thread &&
	     (mapped = rp_shm_decoder_follow(decoder, ref, sizeof(*mapped), below));
	     below = ref, ref = mapped->older) {
		int32_t number = mapped->number & INT32_MAX;
		struct thread *thread = rp_table_put(decoder->threads, RP_KEY(number), NULL);
		struct rp_id id = rp_map_id(decoder->mapping->map);

		rp_id_set(&id, RP_THREAD, number);
		decoder->text.n = 0;
		rp_id_format(&decoder->text, &id);
		thread->mapped = mapped;
		thread->id = keep_text(decoder);
	}
	decoder->newest_thread = newest;
}

/* Kokkos names a kernel without a label by its functor's mangled type. */
static struct rp_str
name_of(struct rp_shm_decoder *decoder, const struct rp_map_node *mapped)
{
	struct rp_str name = text_at(decoder, mapped->name), tag = name,
	              functor = rp_str_cut(&tag, '/');

	decoder->name.n = 0;
	if (mapped->type < RP_MAP_FOR || mapped->type > RP_MAP_SCAN ||
	    !rp_demangle_type(&decoder->name, functor))
		return name;
	rp_buf_adds(&decoder->name, functor.n < name.n ? "/" : "");
	if (!rp_demangle_type(&decoder->name, tag))
		rp_buf_add(&decoder->name, tag);
	return rp_buf_str(&decoder->name);
}

static struct rp_str
place_of(struct rp_shm_decoder *decoder, const struct rp_map_node *mapped)
{
	struct rp_str module = rp_shm_decoder_text(decoder, mapped->module);

	decoder->place.n = 0;
	if (module.n && decoder->setup.locate)
		decoder->setup.locate(decoder->setup.locator, &decoder->place, module,
		                      mapped->offset);
	else if (module.n)
		rp_buf_printf(&decoder->place, "%.*s+0x%" PRIx32, RP_FMT(rp_str_basename(module)),
		              mapped->offset);
	return rp_buf_str(&decoder->place);
}

static void
describe(struct rp_shm_decoder *decoder, struct node *node)
{
	const struct rp_map_node *mapped = node->mapped;

	if (mapped->type == RP_MAP_ROOT)
		return;
	node->parent = mapped->parent < node->ref
	                   ? rp_table_get(decoder->nodes, RP_KEY(mapped->parent))
	                   : NULL;
	decoder->damaged |= !node->parent || mapped->type > RP_MAP_ROOT;
	node->place = rp_arena_copy(&decoder->arena, place_of(decoder, mapped));
	node->functions =
	    rp_shm_decoder_call_path(decoder, mapped->callers, mapped->type != RP_MAP_MPI);
	decoder->text.n = 0;
	if (node->parent) {
		rp_buf_add(&decoder->text, node->parent->path);
		rp_path_extend(&decoder->text,
		               rp_path_beyond(node->functions, node->parent->functions));
	}
	rp_path_add_raw(&decoder->text,
	                (struct rp_frame){name_of(decoder, mapped), node->place,
	                                  rp_str(type_names[RP_MIN(mapped->type, RP_MAP_LABEL)])});
	node->path = keep_text(decoder);
}

void
rp_shm_decoder_learn_nodes(struct rp_shm_decoder *decoder, struct thread *thread)
{
	rp_ref newest = thread->mapped->nodes;
	RP_ARRAY(struct node *) fresh = {0};
	const struct rp_map_node *mapped;
	size_t below = SIZE_MAX;

	for (rp_ref ref = newest;
	     ref != thread->newest &&
	     (mapped = rp_shm_decoder_follow(decoder, ref, sizeof(*mapped) + 1, below));
	     below = ref, ref = mapped->older) {
		struct node *node = *RP_PUSH(fresh) =
		    rp_table_put(decoder->nodes, RP_KEY(ref), NULL);

		*node = (struct node){.mapped = mapped, .ref = ref};
	}
	while (fresh.n)
		describe(decoder, *RP_PUSH(thread->nodes) = fresh.v[--fresh.n]);
	thread->newest = newest;
	free(fresh.v);
}

void
rp_shm_decoder_prepare(struct rp_shm_decoder *decoder)
{
	rp_shm_decoder_learn_threads(decoder);
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++)
		rp_shm_decoder_learn_nodes(decoder, rp_table_at(decoder->threads, i));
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

		if (!mapped->calls || node->is_divided)
			continue;
		rp_attr_add_number(&decoder->text, "calls", mapped->calls & INT64_MAX);
		if (mapped->bytes)
			rp_attr_add_number(&decoder->text, "bytes", mapped->bytes & INT64_MAX);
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
	rp_shm_decoder_write(decoder, (struct rp_fields){.kind = RP_PROC,
	                                                 .id = id,
	                                                 .timed = true,
	                                                 .time = rp_ticks_to_time(
	                                                     &map->clock, start + map->start_up),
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

	if (spans)
		rp_shm_decoder_spans(decoder);
	rp_shm_decoder_prepare(decoder);
	end = latest_start(decoder, end);
	decoder->text.n = 0;
	rp_id_format(&decoder->text, &process);
	id = rp_arena_copy(&decoder->arena, rp_buf_str(&decoder->text));
	decoder->text.n = 0;
	write_proc(decoder, id, end, state, snapshot);
	if (!keeps_snapshot)
		rp_shm_decoder_state(decoder, snapshot);
	add_up_children(decoder, end);
	if (!spans)
		rp_shm_decoder_write_samples(decoder, end, run_time(map, end));
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++)
		(spans ? write_open_spans : write_profile)(decoder,
		                                           rp_table_at(decoder->threads, i), end);
	for (int i = 0; i < RP_MAP_SPACES && map->spaces[i].name[0]; i++)
		write_space(decoder, id, &map->spaces[i]);
	if (map->resident)
		write_peak(decoder, id, RP_STR("process"), map->resident, RP_STR(""));
	rp_shm_decoder_hand_over(decoder, 1);
	if (decoder->damaged)
		return "the probe's memory is damaged; the program may have overwritten it";
	if (map->warnings[RP_MAP_NO_ROOM])
		return "the probe ran out of room, so some calls are missing";
	return spans && (decoder->overtaken || map->warnings[RP_MAP_UNWATCHED])
	           ? "some spans were lost"
	           : NULL;
}

void
rp_map_warn(const struct rp_map *map)
{
	static const char *const texts[RP_MAP_WARNINGS] = {
	    [RP_MAP_EXTRA_POP] = "ended a region when none was open; that is ignored",
	    [RP_MAP_TOO_DEEP] = "nested regions more than 2048 deep; those count for their parent",
	    [RP_MAP_SECOND_MPI] =
	        "started an MPI program while another was measured; only the first is",
	};

	for (int i = 0; i < RP_MAP_WARNINGS; i++)
		if (texts[i] && map->warnings[i])
			rp_warn("rank %d %s", map->rank, texts[i]);
}
