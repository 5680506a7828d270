/* The paths that a timeline keeps, and which regions get a colour. */
#include "base/hashtable.h"
#include "calltree/function_frames.h"
#include "plot/timeline_data.h"

/* A depth tells regions apart once none has more than this share of the picture. */
#define TELLING_SHARE 0.66

struct presence {
	uint64_t cells, peak, on_line;
	uint64_t weight; /* the peaks of the node and all under it */
	uint32_t line, place, path;
	bool kept;
};

struct region {
	struct rp_frame frame;
	uint64_t cells, peak;
	uint8_t colour;
};

static void
count_cells(const struct rp_timeline *timeline, const struct rp_step *walk, struct presence *nodes)
{
	for (uint32_t line = 0; line < timeline->lines.all.n; line++) {
		const uint32_t *cells = timeline->cells + line * timeline->columns;

		for (size_t first = 0, end = 0; first < timeline->columns; first = end) {
			struct presence *node = &nodes[walk[cells[first]].node];

			while (end < timeline->columns && cells[end] == cells[first])
				end++;
			node->on_line = (node->line == line ? node->on_line : 0) + end - first;
			node->line = line;
			node->cells += end - first;
			node->peak = RP_MAX(node->peak, node->on_line);
		}
	}
}

static int
by_weight(const void *a, const void *b, void *context)
{
	const struct presence *nodes = context, *x = &nodes[*(const uint32_t *)a],
	                      *y = &nodes[*(const uint32_t *)b];

	return x->weight != y->weight ? RP_COMPARE(y->weight, x->weight)
	                              : RP_COMPARE(x->place, y->place);
}

/* A parent weighs at least what its child does and comes before it, so it is kept if that is. */
static void
keep_heaviest(struct rp_timeline *timeline, struct presence *nodes)
{
	RP_ARRAY(uint32_t) present = {0};

	for (size_t i = 0; i < timeline->outliers.n; i++)
		nodes[timeline->outliers.v[i].node].weight += timeline->columns;
	for (uint32_t i = rp_tree_size(timeline->tree); i-- > 1;) {
		nodes[i].weight += nodes[i].peak;
		nodes[rp_tree_parent(timeline->tree, i)].weight += nodes[i].weight;
		if (nodes[i].weight)
			*RP_PUSH(present) = i;
	}
	rp_sort(present.v, present.n, sizeof(*present.v), by_weight, nodes);
	for (size_t i = 0; i < present.n; i++)
		if (i < RP_MOST_TIMELINE_PATHS - RP_FIRST_PATH)
			nodes[present.v[i]].kept = true;
		else
			timeline->folded_paths++;
	free(present.v);
}

static void
add_path(struct rp_timeline *timeline, struct presence *nodes, uint32_t index)
{
	struct presence *node = &nodes[index];
	uint32_t parent = nodes[rp_tree_parent(timeline->tree, index)].path,
	         depth = rp_tree_depth(timeline->tree, index);

	if (node->kept) {
		node->path = (uint32_t)timeline->paths.n;
		*RP_PUSH(timeline->paths) =
		    (struct rp_timeline_path){index, depth, .parent = parent};
		timeline->depth = RP_MAX(timeline->depth, depth);
	} else {
		node->path = parent == RP_IDLE_PATH ? RP_OTHER_PATH : parent;
	}
	timeline->paths.v[node->path].cells += node->cells;
	timeline->paths.v[node->path].peak += node->peak;
}

static void
name_longest_spans(struct rp_longest_spans *spans, const struct presence *nodes)
{
	size_t kept = 0;

	for (size_t i = 0; i < spans->all.n; i++) {
		struct rp_exact_span span = spans->all.v[i];

		if (!nodes[span.path].kept)
			continue;
		span.path = nodes[span.path].path;
		spans->all.v[kept++] = span;
	}
	spans->all.n = kept;
	rp_longest_spans_sort(spans);
}

void
rp_timeline_name_paths(struct rp_timeline *timeline, const struct rp_step *walk)
{
	uint32_t count = rp_tree_size(timeline->tree);
	struct presence *nodes = rp_alloc(count, sizeof(*nodes));

	for (uint32_t i = 0; i < count; i++)
		nodes[walk[i].node].place = i;
	count_cells(timeline, walk, nodes);
	keep_heaviest(timeline, nodes);
	while (timeline->paths.n < RP_FIRST_PATH)
		*RP_PUSH(timeline->paths) = (struct rp_timeline_path){0};
	timeline->paths.v[RP_IDLE_PATH].cells = nodes[RP_ROOT].cells;
	for (uint32_t i = 1; i < count; i++)
		add_path(timeline, nodes, walk[i].node);
	for (size_t i = 0; i < timeline->lines.all.n * timeline->columns; i++)
		timeline->cells[i] = nodes[walk[timeline->cells[i]].node].path;
	for (size_t i = 0; i < timeline->outliers.n; i++)
		timeline->outliers.v[i].path = nodes[timeline->outliers.v[i].node].path;
	name_longest_spans(&timeline->longest, nodes);
	free(nodes);
}

/* Unnamed code is told apart by its module. */
static struct region *
region_of(struct rp_table *regions, struct rp_str text)
{
	struct rp_frame frame = rp_frame_split(text);
	struct region *region;

	frame.place = rp_str_is(frame.name, RP_UNNAMED) ? rp_place_module(frame.place) : RP_STR("");
	region = rp_table_put(regions,
	                      frame.place.n ? rp_str_between(text.p, frame.place.p + frame.place.n)
	                                    : frame.name,
	                      NULL);
	region->frame = frame;
	region->colour = RP_OTHER_COLOUR;
	return region;
}

static int
by_peak(const void *a, const void *b)
{
	const struct region *x = a, *y = b;

	return x->peak != y->peak ? RP_COMPARE(y->peak, x->peak)
	                          : rp_str_compare(rp_table_key(a), rp_table_key(b));
}

static int
by_cells(const void *a, const void *b, void *unused)
{
	const struct region *x = *(void *const *)a, *y = *(void *const *)b;

	(void)unused;
	return x->cells != y->cells ? RP_COMPARE(y->cells, x->cells) : by_peak(x, y);
}

static void
deal_colours(struct rp_colouring *colouring, const struct rp_table *regions)
{
	struct region **sorted = (struct region **)rp_table_sorted(regions, by_peak);
	size_t seen = 0;
	uint64_t all = 0, largest = 0;

	for (; seen < rp_table_count(regions) && sorted[seen]->peak; seen++) {
		all += sorted[seen]->cells;
		largest = RP_MAX(largest, sorted[seen]->cells);
	}
	colouring->count = RP_MIN(seen, RP_REGION_COLOURS);
	colouring->others = seen - colouring->count;
	colouring->largest_share = all ? (double)largest / (double)all : 1;
	rp_sort(sorted, colouring->count, sizeof(struct region *), by_cells, NULL);
	for (size_t i = 0; i < colouring->count; i++) {
		sorted[i]->colour = (uint8_t)i;
		colouring->regions[i] = sorted[i]->frame;
	}
	free(sorted);
}

struct rp_colouring
rp_timeline_colour(const struct rp_timeline *timeline, uint32_t depth)
{
	struct rp_colouring colouring = {.of_path = rp_alloc(timeline->paths.n, sizeof(uint8_t))};
	struct rp_table *regions = rp_table_create(sizeof(struct region));
	struct region **of_path = rp_alloc(timeline->paths.n, sizeof(struct region *));

	for (size_t i = RP_FIRST_PATH; i < timeline->paths.n; i++) {
		const struct rp_timeline_path *path = &timeline->paths.v[i];

		struct rp_str frame = rp_tree_frame(timeline->tree, path->node);
		bool is_part_of_caller =
		    depth == RP_INNERMOST
		        ? path->depth > 1 &&
		              rp_frame_class_of(rp_frame_split(frame)) >= RP_FRAME_SYSTEM
		        : path->depth > depth;

		of_path[i] = is_part_of_caller ? of_path[path->parent] : region_of(regions, frame);
		of_path[i]->cells += path->cells;
		of_path[i]->peak += path->peak;
	}
	for (size_t i = 0; i < timeline->outliers.n; i++)
		if (timeline->outliers.v[i].path >= RP_FIRST_PATH)
			of_path[timeline->outliers.v[i].path]->peak++;
	deal_colours(&colouring, regions);
	colouring.others += timeline->paths.v[RP_OTHER_PATH].cells ? timeline->folded_paths : 0;
	colouring.of_path[RP_IDLE_PATH] = RP_NO_COLOUR;
	colouring.of_path[RP_OTHER_PATH] = RP_OTHER_COLOUR;
	for (size_t i = RP_FIRST_PATH; i < timeline->paths.n; i++)
		colouring.of_path[i] = of_path[i]->colour;
	free(of_path);
	rp_table_destroy(regions);
	return colouring;
}

uint32_t
rp_timeline_telling_depth(const struct rp_timeline *timeline)
{
	uint32_t best = 1;
	double least = 1;

	for (uint32_t depth = 1;
	     depth <= RP_MIN(timeline->depth, RP_USUAL_DEPTHS) && least > TELLING_SHARE; depth++) {
		struct rp_colouring colouring = rp_timeline_colour(timeline, depth);

		if (colouring.largest_share <= least) {
			least = colouring.largest_share;
			best = depth;
		}
		free(colouring.of_path);
	}
	return best;
}
