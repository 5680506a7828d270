/* Decides which samples count, and joins their functions to the probe's measured paths. */
#include <pthread.h>

#include "sample/recorder.h"
#include "sample/sample_tree.h"

struct rp_sample_recorder {
	const struct rp_map *map;
	struct rp_shm_decoder *decoder;
	struct rp_sample_tree *tree;
	size_t named_nodes;
	struct rp_sample_counts counts;
	struct rp_buf path, id;

	pthread_mutex_t lock;
	struct rp_buf lines;
};

struct rp_sample_recorder *
rp_sample_recorder_create(const struct rp_mapping *mapping, struct rp_map_samples *area,
                          struct rp_sites *sites)
{
	struct rp_sample_recorder *self = rp_alloc(1, sizeof(*self));

	self->map = mapping->map;
	self->decoder = rp_shm_decoder_create(mapping, rp_sites_decoding(sites, NULL, NULL));
	self->tree = rp_sample_tree_create(area);
	pthread_mutex_init(&self->lock, NULL);
	return self;
}

void
rp_sample_recorder_destroy(struct rp_sample_recorder *self)
{

	rp_shm_decoder_destroy(self->decoder);
	rp_sample_tree_destroy(self->tree);
	rp_buf_free(&self->path);
	rp_buf_free(&self->id);
	rp_buf_free(&self->lines);
	free(self);
}

static struct rp_str
last_frame(struct rp_str path)
{
	const char *before = rp_str_find_last(path, ";");

	return before ? rp_str_between(before + 1, path.p + path.n) : path;
}

/* Only the callers are sampled. The call is as the probe has it. */
static void
locate_in_mpi(struct rp_sample_recorder *self, struct rp_sample_place *place,
              struct rp_shm_node call, struct rp_str path)
{
	struct rp_shm_node parent = rp_shm_decoder_node(self->decoder, call.parent);
	struct rp_str last = last_frame(path);

	path.n -= RP_MIN(last.n + 1, path.n);
	rp_buf_add(&place->path, rp_path_beyond(path, parent.functions));
	rp_path_extend(&place->path, last_frame(call.path));
}

void
rp_sample_locate(struct rp_sample_recorder *self, struct rp_sample_place *place, rp_ref ref,
                 struct rp_sample_path sample)
{
	struct rp_shm_node node = rp_shm_decoder_node(self->decoder, ref);
	struct rp_str inner;

	place->node = node.ref;
	place->path.n = 0;
	place->is_whole = sample.is_whole;
	place->is_loading = sample.is_loading;
	place->lacks_callers = sample.lacks_callers;
	if (node.is_mpi && sample.is_in_mpi && sample.is_whole && !self->map->traces)
		locate_in_mpi(self, place, node, sample.path);
	if (node.is_mpi || sample.is_in_probe || !sample.path.n || sample.is_idle)
		return;
	/* The function that began a region stands in it again, for its own time there. */
	inner = rp_path_beyond(sample.path, node.functions);
	rp_buf_add(&place->path, inner.n ? inner : last_frame(sample.path));
	rp_path_extend(&place->path, sample.wait);
}

static void
add_line(struct rp_sample_recorder *self, const struct rp_sample_place *place, int32_t number,
         int64_t time, int64_t ns)
{
	const struct rp_map_clock *clock = &self->map->clock;
	struct rp_id id = rp_map_id(self->map);

	self->id.n = self->path.n = 0;
	rp_id_set(&id, RP_THREAD, number);
	rp_id_format(&self->id, &id);
	rp_buf_add(&self->path, rp_shm_decoder_node(self->decoder, place->node).path);
	rp_path_extend(&self->path, rp_buf_str(&place->path));
	pthread_mutex_lock(&self->lock);
	rp_fields_format(&self->lines, &(struct rp_fields){.kind = RP_SAMPLE,
	                                                   .timed = true,
	                                                   .valued = true,
	                                                   .time = clock->origin_ns +
	                                                           (time - clock->origin_monotonic),
	                                                   .value = ns,
	                                                   .id = rp_buf_str(&self->id),
	                                                   .path = rp_buf_str(&self->path),
	                                                   .attrs = RP_STR("samples=1")});
	pthread_mutex_unlock(&self->lock);
}

void
rp_sample_record(struct rp_sample_recorder *self, const struct rp_sample_place *place,
                 int32_t number, int64_t time, int64_t ns)
{
	self->counts.samples++;
	self->counts.broken += !place->is_whole;
	if (self->map->traces && !place->is_loading)
		add_line(self, place, number, time, ns);
	else if (!self->map->traces)
		self->counts.cut += !rp_sample_tree_add(self->tree, number, place->node,
		                                        rp_buf_str(&place->path), ns);
	if (place->is_loading) /* A measured program's time counts from when it is loaded. */
		rp_sample_tree_mark(self->tree);
}

void
rp_sample_recorder_name_nodes(struct rp_sample_recorder *self)
{
	struct rp_shm_node node;

	rp_shm_decoder_prepare(self->decoder);
	for (; rp_shm_decoder_node_at(self->decoder, self->named_nodes, &node); self->named_nodes++)
		if (node.callers && !node.callers->named)
			node.callers->named = rp_sample_tree_keep(self->tree, node.functions);
}

void
rp_sample_recorder_take(struct rp_sample_recorder *self, struct rp_buf *lines)
{
	pthread_mutex_lock(&self->lock);
	rp_buf_add(lines, rp_buf_str(&self->lines));
	self->lines.n = 0;
	pthread_mutex_unlock(&self->lock);
}

struct rp_sample_counts
rp_sample_recorder_counts(const struct rp_sample_recorder *self)
{
	return self->counts;
}

struct rp_shm_decoder *
rp_sample_recorder_decoder(const struct rp_sample_recorder *self)
{
	return self->decoder;
}

struct rp_sample_tree *
rp_sample_recorder_tree(const struct rp_sample_recorder *self)
{
	return self->tree;
}
