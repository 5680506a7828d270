/* The writing side of rp_map_samples. The program could overwrite it, so it is never read back. */
#include <rankpipe/path.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "sample/sample_tree.h"
#include "shm/sampling.h"

/* How full the area may be, in sixteenths, for a new frame of each sort. */
enum { WITH_LINE = 9, WITHOUT_LINE = 14, NEEDED = 16 };

struct rp_sample_tree {
	struct rp_map_samples *area;
	uint32_t size, count, first_text;
	struct rp_table *frames, *texts; /* their index, by parent and text; their offset */
	RP_ARRAY(struct rp_map_sampled) marked;
	struct rp_buf plain;
};

struct rp_sample_tree *
rp_sample_tree_create(struct rp_map_samples *area)
{
	struct rp_sample_tree *tree = rp_alloc(1, sizeof(*tree));

	tree->area = area;
	tree->size = tree->first_text = area->size;
	tree->count = 1;
	tree->frames = rp_table_create(sizeof(uint32_t));
	tree->texts = rp_table_create(sizeof(uint32_t));
	return tree;
}

void
rp_sample_tree_destroy(struct rp_sample_tree *tree)
{
	if (!tree)
		return;
	rp_table_destroy(tree->frames);
	rp_table_destroy(tree->texts);
	rp_buf_free(&tree->plain);
	free(tree->marked.v);
	free(tree);
}

static bool
has_room(const struct rp_sample_tree *tree, size_t text, unsigned sixteenths)
{
	return sizeof(*tree->area) + (tree->count + 1) * sizeof(struct rp_map_sampled) +
	           (tree->size - tree->first_text) + text <=
	       (size_t)tree->size / 16 * sixteenths;
}

/* The index of FRAME, which is added if there is room; or 0. */
static uint32_t
index_of(struct rp_sample_tree *tree, struct rp_map_sampled frame, unsigned sixteenths)
{
	uint32_t key[] = {frame.parent, frame.samples, frame.text};
	const uint32_t *index = rp_table_get(tree->frames, RP_KEY(key));

	if (index || !has_room(tree, 0, sixteenths))
		return index ? *index : 0;
	tree->area->frames[tree->count] = frame;
	*(uint32_t *)rp_table_put(tree->frames, RP_KEY(key), NULL) = tree->count;
	tree->area->count = ++tree->count;
	return tree->count - 1;
}

static uint32_t
child_of(struct rp_sample_tree *tree, uint32_t parent, struct rp_str text, unsigned sixteenths)
{
	uint32_t *offset = rp_table_get(tree->texts, text);

	if (!offset && !has_room(tree, text.n + 1, sixteenths))
		return 0;
	if (!offset) {
		offset = rp_table_put(tree->texts, text, NULL);
		*offset = tree->first_text -= (uint32_t)text.n + 1;
		memcpy((char *)tree->area + *offset, text.p, text.n);
	}
	return index_of(tree, (struct rp_map_sampled){.parent = parent, .text = *offset},
	                sixteenths);
}

/* A measured frame keeps its place, since that is part of the unsampled path. */
static uint32_t
child_without_line(struct rp_sample_tree *tree, uint32_t parent, struct rp_str text)
{
	struct rp_frame frame = rp_frame_split(text);

	if (!frame.type.n)
		frame.place.n = 0;
	tree->plain.n = 0;
	rp_path_add(&tree->plain, frame);
	return child_of(tree, parent, rp_buf_str(&tree->plain),
	                frame.type.n ? NEEDED : WITHOUT_LINE);
}

bool
rp_sample_tree_add(struct rp_sample_tree *tree, int32_t thread, rp_ref node, struct rp_str path,
                   int64_t ns)
{
	uint32_t root =
	    index_of(tree, (struct rp_map_sampled){.thread = thread, .node = node}, NEEDED);
	uint32_t index = root, next = root;
	struct rp_str text;

	while (next && rp_path_next(&path, &text))
		if ((next = child_of(tree, index, text, WITH_LINE)) ||
		    (next = child_without_line(tree, index, text)))
			index = next;
	if (root && !next) {
		uint32_t other = child_of(tree, index, RP_STR(RP_OTHER_FUNCTIONS), NEEDED);

		index = other ? other : index;
	}
	if (index != root) {
		tree->area->frames[index].ns += (uint64_t)ns;
		tree->area->frames[index].samples++;
	}
	return next != 0;
}

uint32_t
rp_sample_tree_keep(struct rp_sample_tree *tree, struct rp_str path)
{
	uint32_t index = index_of(tree, (struct rp_map_sampled){.thread = -1}, WITH_LINE);
	struct rp_str text;

	while (index && rp_path_next(&path, &text))
		index = child_of(tree, index, text, WITH_LINE);
	return index;
}

void
rp_sample_tree_mark(struct rp_sample_tree *tree)
{
	for (tree->marked.n = 0; tree->marked.n < tree->count;) {
		struct rp_map_sampled frame = tree->area->frames[tree->marked.n];

		*RP_PUSH(tree->marked) = frame;
	}
}

void
rp_sample_tree_forget_marked(struct rp_sample_tree *tree)
{
	for (size_t i = 1; i < tree->marked.n; i++)
		if (tree->marked.v[i].parent) {
			tree->area->frames[i].ns -= tree->marked.v[i].ns;
			tree->area->frames[i].samples -= tree->marked.v[i].samples;
		}
	tree->marked.n = 0;
}
