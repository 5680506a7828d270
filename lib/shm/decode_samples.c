/* The decoder: divides the exact time of each node among the samples that were taken in it. */
#include "base/hashtable.h"
#include "base/number.h"
#include "shm/decode_private.h"
#include "shm/sampling.h"

/* Callees with less than this fraction of all time are written as one, so profiles stay small. */
enum { SMALLEST_PART = 20000 };

/* Samples stand for at most twice their own time, and this many periods more. */
enum { SPARE_PERIODS = 4 };

struct sum {
	uint64_t total, small_ns, small_samples; /* the last two are of its small callees */
	uint64_t samples;
	uint32_t root;
	bool is_small;

	/* For a root. */
	struct node *node;
	int64_t time;     /* to be divided */
	uint64_t written; /* of its total */
};

struct division {
	struct rp_shm_decoder *decoder;
	const struct rp_map_samples *samples;
	struct sum *sums;
	struct rp_buf id, path;
};

const struct rp_map_samples *
rp_shm_decoder_samples(struct rp_shm_decoder *decoder)
{
	rp_ref ref = decoder->mapping->map->samples;
	const struct rp_map_samples *samples =
	    rp_shm_decoder_follow(decoder, ref, sizeof(*samples), SIZE_MAX);

	if (!samples || !rp_shm_decoder_follow(decoder, ref, samples->size, SIZE_MAX))
		return NULL;
	if (samples->rate &&
	    sizeof(*samples) + samples->count * sizeof(*samples->frames) <= samples->size)
		return samples;
	decoder->damaged = true;
	return NULL;
}

static uint32_t
parent_of(const struct rp_map_samples *samples, uint32_t index)
{
	uint32_t parent = samples->frames[index].parent;

	return parent < index ? parent : 0;
}

void
rp_shm_decoder_add_sampled(struct rp_shm_decoder *decoder, struct rp_buf *path, uint32_t index)
{
	const struct rp_map_samples *samples = rp_shm_decoder_samples(decoder);
	RP_ARRAY(uint32_t) texts = {0};

	for (; samples && index < samples->count && parent_of(samples, index);
	     index = parent_of(samples, index))
		*RP_PUSH(texts) = RP_MIN(samples->frames[index].text, samples->size);
	while (texts.n-- > 0) {
		const char *text = (const char *)samples + texts.v[texts.n];

		rp_path_extend(
		    path, (struct rp_str){text, strnlen(text, samples->size - texts.v[texts.n])});
	}
	free(texts.v);
}

/* Under an MPI call, the samples are of its Python callers, and their paths end with the call. */
static bool
is_mpi_call(const struct node *node)
{
	return node && node->mapped->type == RP_MAP_MPI;
}

/* Returns the time of all samples. */
static uint64_t
add_up(struct division *self, uint32_t count)
{
	uint64_t all = 0;

	for (uint32_t i = count; i-- > 1;) {
		const struct rp_map_sampled *frame = &self->samples->frames[i];
		uint32_t parent = parent_of(self->samples, i);

		if (!parent)
			continue;
		all += frame->ns;
		self->sums[parent].total += self->sums[i].total += frame->ns;
		self->sums[parent].samples += self->sums[i].samples += frame->samples;
	}
	return all;
}

static void
find_small(struct division *self, uint32_t count, uint64_t least)
{
	for (uint32_t i = 1; i < count; i++) {
		uint32_t index = parent_of(self->samples, i);
		struct sum *sum = &self->sums[i], *parent = &self->sums[index];

		sum->root = index ? parent->root : i;
		sum->is_small =
		    index && sum->total < least && !is_mpi_call(self->sums[sum->root].node);
		if (sum->is_small && !parent->is_small) {
			parent->small_ns += sum->total;
			parent->small_samples += sum->samples;
		}
	}
}

/* Of the threads, only the main one has a known length. */
static void
find_time(struct division *self, uint32_t index, uint64_t end, int64_t run)
{
	const struct rp_map_sampled *root = &self->samples->frames[index];
	const struct thread *thread = rp_table_get(self->decoder->threads, RP_KEY(root->thread));
	struct sum *sum = &self->sums[index];
	int64_t total = (int64_t)(sum->total & INT64_MAX >> 2), exact = total;

	if ((sum->node = rp_table_get(self->decoder->nodes, RP_KEY(root->node))))
		exact = rp_shm_decoder_time(self->decoder, sum->node, end) - sum->node->children;
	else if (root->thread == 0)
		exact = run - (thread && thread->nodes.n ? thread->nodes.v[0]->children : 0);
	sum->time = RP_MAX(exact, 0);
	if (!is_mpi_call(sum->node))
		sum->time =
		    RP_MIN(sum->time, 2 * total + SPARE_PERIODS * RP_SECOND / self->samples->rate);
	if (sum->node)
		sum->node->sampled = sum->time;
}

/* The part of a root's time for the next NS of its samples. The parts add up to it exactly. */
static int64_t
part_of(const struct sum *root, uint64_t ns)
{
	__uint128_t whole = (uint64_t)root->time;

	return (int64_t)(whole * (root->written + ns) / root->total -
	                 whole * root->written / root->total);
}

static void
write_path(struct division *self, uint32_t index, uint64_t ns, uint64_t samples, struct rp_str last)
{
	struct sum *root = &self->sums[self->sums[index].root];
	const struct node *node = root->node;
	struct rp_id id = rp_map_id(self->decoder->mapping->map);
	struct rp_buf *attrs = &self->decoder->text;

	if (!ns || !root->total)
		return;
	self->id.n = self->path.n = 0;
	rp_id_set(&id, RP_THREAD, self->samples->frames[root - self->sums].thread & INT32_MAX);
	rp_id_format(&self->id, &id);
	if (is_mpi_call(node))
		node = node->parent;
	rp_buf_add(&self->path, node ? node->path : RP_STR(""));
	rp_shm_decoder_add_sampled(self->decoder, &self->path, index);
	rp_path_extend(&self->path, last);
	rp_attr_add_number(attrs, "samples", samples);
	rp_shm_decoder_write(self->decoder, (struct rp_fields){.kind = RP_PROF,
	                                                       .id = rp_buf_str(&self->id),
	                                                       .value = part_of(root, ns),
	                                                       .path = rp_buf_str(&self->path)});
	root->written += ns;
}

void
rp_shm_decoder_write_samples(struct rp_shm_decoder *decoder, uint64_t end, int64_t run)
{
	struct division self = {.decoder = decoder, .samples = rp_shm_decoder_samples(decoder)};
	uint32_t count = self.samples ? self.samples->count : 0;
	uint64_t all;

	self.sums = rp_alloc(count + 1, sizeof(*self.sums));
	all = add_up(&self, count);
	for (uint32_t i = 1; i < count; i++)
		if (!parent_of(self.samples, i) && self.sums[i].total)
			find_time(&self, i, end, run);
	find_small(&self, count, all / SMALLEST_PART);
	for (uint32_t i = 1; i < count; i++) {
		const struct rp_map_sampled *frame = &self.samples->frames[i];
		const struct sum *sum = &self.sums[i];

		if (sum->root != i && !sum->is_small)
			write_path(&self, i, frame->ns, frame->samples, RP_STR(""));
		write_path(&self, i, sum->small_ns, sum->small_samples, RP_STR(RP_OTHER_FUNCTIONS));
	}
	free(self.sums);
	rp_buf_free(&self.id);
	rp_buf_free(&self.path);
}
