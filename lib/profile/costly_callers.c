/*
 * The whole bottom-up tree has a node for each frame of each path. This grows it one level at a
 * time, and drops a path once all paths that end in the same frames cannot reach the threshold.
 */
#include "profile/costly_callers.h"
#include "base/alloc.h"
#include "base/hashindex.h"
#include "base/hashtable.h"

/* A path that is still being read upward. */
struct path {
	uint32_t node, next; /* in the tree that goes down: the path, and its next frame */
	uint32_t candidate;
};

/* A node that the next level may get. */
struct candidate {
	struct __attribute__((packed)) candidate_key {
		const char *frame; /* the tree stores each frame once */
		uint32_t parent;
	} key;
	bool is_kept;
	double share; /* an upper bound, in percent */
};

struct builder {
	const struct rp_stats *stats;
	struct rp_tree *down, *up;
	uint32_t metric, *reversed;
	double run, whole;
	RP_ARRAY(struct path) paths;
	RP_ARRAY(struct candidate) candidates;
};

static double
share_of(const struct builder *self, uint32_t node)
{
	const struct rp_stat *stat = rp_stats_row(self->stats, self->metric, RP_DOWN, node);
	double most = 100 * (double)stat->selfmax;

	return RP_MAX(most / self->run,
	              most * (double)rp_rankset_count(&stat->ranks) / self->whole);
}

static void
find_candidates(struct builder *self)
{
	struct rp_index index = rp_index_create();

	self->candidates.n = 0;
	for (struct path *path = self->paths.v; path < self->paths.v + self->paths.n; path++) {
		struct candidate_key key = {rp_tree_frame(self->down, path->next).p,
		                            self->reversed[path->node]};
		uint32_t hash = (uint32_t)rp_mix((uintptr_t)key.frame, key.parent);
		struct rp_index_slot *slot = rp_index_seek(
		    &index, self->candidates.v, sizeof(struct candidate), RP_KEY(key), hash);

		path->candidate = slot->number ? slot->number - 1 : (uint32_t)self->candidates.n;
		if (!slot->number) {
			rp_index_fill(&index, slot, hash, self->candidates.n);
			*RP_PUSH(self->candidates) = (struct candidate){.key = key};
		}
		self->candidates.v[path->candidate].share += share_of(self, path->node);
	}
	rp_index_free(&index);
}

/* A parent also keeps its cheapest child, since reports draw whether any are hidden. */
static void
choose_candidates(struct builder *self, double threshold)
{
	struct candidate **cheapest = rp_alloc(rp_tree_size(self->up), sizeof(struct candidate *));

	for (size_t i = 0; i < self->candidates.n; i++) {
		struct candidate *candidate = &self->candidates.v[i],
		                 **least = &cheapest[candidate->key.parent];

		candidate->is_kept = candidate->share >= threshold;
		if (!*least || candidate->share < (*least)->share)
			*least = candidate;
	}
	for (uint32_t i = 0; i < rp_tree_size(self->up); i++)
		if (cheapest[i])
			cheapest[i]->is_kept = true;
	free(cheapest);
}

static void
add_level(struct builder *self, double threshold)
{
	size_t left = 0;

	find_candidates(self);
	choose_candidates(self, threshold);
	for (size_t i = 0; i < self->paths.n; i++) {
		struct path path = self->paths.v[i];
		const struct candidate *candidate = &self->candidates.v[path.candidate];

		if (!candidate->is_kept)
			continue;
		self->reversed[path.node] = rp_tree_child(self->up, self->reversed[path.node],
		                                          rp_tree_frame(self->down, path.next));
		path.next = rp_tree_parent(self->down, path.next);
		if (path.next != RP_ROOT && candidate->share >= threshold)
			self->paths.v[left++] = path;
	}
	self->paths.n = left;
}

void
rp_reverse_costly_paths(uint32_t *reversed, struct rp_stats *stats, uint32_t metric,
                        double threshold)
{
	const struct rp_stat *root = rp_stats_row(stats, metric, RP_DOWN, RP_ROOT);
	struct builder self = {stats,
	                       rp_stats_tree(stats, RP_DOWN),
	                       rp_stats_tree(stats, RP_UP),
	                       metric,
	                       reversed,
	                       .run = (double)RP_MAX(RP_MIN(root->longest, root->max), 1),
	                       .whole = (double)RP_MAX(root->sum, 1)};

	for (uint32_t node = 1; node < rp_tree_size(self.down); node++) {
		const struct rp_stat *stat = rp_stats_row(stats, metric, RP_DOWN, node);

		if (stat && stat->is_recorded)
			*RP_PUSH(self.paths) = (struct path){.node = node, .next = node};
	}
	self.candidates.v = rp_alloc(self.paths.n, sizeof(*self.candidates.v));
	self.candidates.capacity = self.paths.n;
	while (self.paths.n)
		add_level(&self, 0.999 * threshold); /* Rounding must not drop a row. */
	free(self.paths.v);
	free(self.candidates.v);
}
