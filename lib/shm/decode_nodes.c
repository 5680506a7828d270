/* The decoder: the threads and nodes of the mapping, and their paths. */
#include <inttypes.h>

#include "base/demangle.h"
#include "base/hashtable.h"
#include "shm/decode_private.h"
#include "shm/sampling.h"

static const char *const type_names[] = {"region", "for",   "reduce", "scan",
                                         "copy",   "fence", "mpi",    ""};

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
	struct rp_str name = rp_shm_decoder_string(decoder, mapped->name), tag = name,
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

struct rp_shm_thread
rp_shm_decoder_thread(struct rp_shm_decoder *decoder, int32_t tid)
{
	rp_shm_decoder_learn_threads(decoder);
	for (size_t i = 0; i < rp_table_count(decoder->threads); i++) {
		const struct rp_map_thread *mapped =
		    ((struct thread *)rp_table_at(decoder->threads, i))->mapped;

		if (mapped->in_use && mapped->tid == tid)
			return (struct rp_shm_thread){
			    mapped, rp_shm_decoder_follow(decoder, mapped->recent_frames,
			                                  sizeof(struct rp_map_recent), SIZE_MAX)};
	}
	return (struct rp_shm_thread){0};
}

static struct rp_shm_node
show_node(struct rp_shm_decoder *decoder, const struct node *node)
{
	if (!node || node->mapped->type == RP_MAP_ROOT)
		return (struct rp_shm_node){.path = RP_STR(""), .functions = RP_STR("")};
	return (struct rp_shm_node){node->ref,
	                            node->mapped->parent,
	                            node->mapped->type == RP_MAP_MPI,
	                            node->path,
	                            node->functions,
	                            rp_shm_decoder_follow(decoder, node->mapped->callers,
	                                                  sizeof(struct rp_map_frame), SIZE_MAX)};
}

struct rp_shm_node
rp_shm_decoder_node(struct rp_shm_decoder *decoder, rp_ref ref)
{
	if (ref && !rp_table_get(decoder->nodes, RP_KEY(ref)))
		rp_shm_decoder_prepare(decoder);
	return show_node(decoder, rp_table_get(decoder->nodes, RP_KEY(ref)));
}

bool
rp_shm_decoder_node_at(struct rp_shm_decoder *decoder, size_t index, struct rp_shm_node *node)
{
	if (index >= rp_table_count(decoder->nodes))
		return false;
	*node = show_node(decoder, rp_table_at(decoder->nodes, index));
	return true;
}
