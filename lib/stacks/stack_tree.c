/* Merges the stacks of each thread into a tree, and finds its odd groups. */
#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/frame_names.h"
#include "stacks/stack_tree.h"
#include "stacks/stuck_or_moving.h"

/*
 * A group of ranks is odd if the largest group is this many times its size, and few ranks are odd.
 */
enum { ODD_RATIO = 3 };

enum { MOST_STANDSTILLS = 3 };

struct node {
	struct rp_rankset here, ranks;
	int64_t count;
	struct rp_str place; /* of an outermost MPI frame, which is no part of its path */
	bool is_call, inside_call, places_differ, hidden;
};

struct builder {
	const struct rp_stack_options *options;
	struct rp_forest *forest;
	struct rp_stack_tree *tree;
	RP_ARRAY(struct node) nodes;
	struct rp_buf tidy, reduced, path;
	struct rp_str call_place;
	size_t call_depth; /* of the outermost MPI frame in path, or 0 */
};

/* A source location inside MPI says nothing about the program, so it does not separate ranks. */
static void
cut_at_mpi(struct builder *self, struct rp_str path)
{
	struct rp_str call, above = rp_stack_above_mpi(path, &call);
	struct rp_frame frame = rp_frame_split(call);

	rp_buf_add(&self->path, above);
	if (!call.n)
		return;
	self->call_depth = rp_path_depth(above) + 1;
	self->call_place = frame.place;
	if (!frame.type.n)
		frame.place.n = 0;
	rp_path_add(&self->path, frame);
	if (self->options->mpi_frames == RP_MPI_AGREED)
		rp_buf_add(&self->path, rp_str_between(call.p + call.n, path.p + path.n));
}

/* The path under which RAW stands in the tree. Leaves the tidied one in self->tidy. */
static struct rp_str
shape(struct builder *self, struct rp_str raw)
{
	const struct rp_stack_options *options = self->options;

	if (!options->full)
		rp_stack_tidy(&self->tidy, raw);
	rp_path_reduce(&self->reduced, options->full ? raw : rp_buf_str(&self->tidy),
	               options->places, !options->full);
	self->path.n = self->call_depth = 0;
	if (!self->reduced.n)
		return RP_STR(RP_IDLE_FRAME);
	if (options->mpi_frames == RP_MPI_ALL)
		return rp_buf_str(&self->reduced);
	cut_at_mpi(self, rp_buf_str(&self->reduced));
	return rp_buf_str(&self->path);
}

static void
note_call(struct builder *self, uint32_t leaf)
{
	struct node *call;

	for (; rp_tree_depth(self->tree->paths, leaf) > self->call_depth;
	     leaf = rp_tree_parent(self->tree->paths, leaf))
		self->nodes.v[leaf].inside_call = true;
	call = &self->nodes.v[leaf];
	if (!call->is_call)
		call->place = rp_arena_copy(&self->tree->places, self->call_place);
	call->is_call = true;
	call->places_differ |= self->options->mpi_frames == RP_MPI_NONE ||
	                       !rp_str_equal(call->place, self->call_place);
}

static bool
is_main_thread(const struct rp_id *thread)
{
	struct rp_id main = {0};

	rp_id_set(&main, RP_THREAD, 0);
	return rp_id_compare_threads(thread, &main) <= 0;
}

/* Of the stack that has just been shaped. */
static bool
is_hidden_thread(const struct builder *self, const struct rp_merged_record *stack)
{
	return !self->options->full && !is_main_thread(&stack->thread) &&
	       !rp_attr(stack->says.attrs, "fault").n && rp_stack_is_idle(rp_buf_str(&self->tidy));
}

/* Takes the ranks out of CURRENT. */
static void
add_stack(struct builder *self, const struct rp_merged_record *group, struct rp_rankset *current)
{
	struct rp_str path = shape(self, group->says.path);
	uint32_t leaf;

	if (is_hidden_thread(self, group)) {
		self->forest->idle_threads += rp_rankset_count(current);
		rp_rankset_take(&self->forest->ranks, current);
		return;
	}
	leaf = rp_tree_add(self->tree->paths, path);
	while (self->nodes.n < rp_tree_size(self->tree->paths))
		*RP_PUSH(self->nodes) = (struct node){0};
	if (self->call_depth)
		note_call(self, leaf);
	rp_rankset_take(&self->nodes.v[leaf].here, current);
}

/* Moves the ranks of a node up to its parent, keeping only as many ranges as will be shown. */
static void
pass_up(struct node *node, struct node *parent, int ranges)
{
	struct rp_rankset head = *rp_rankset_tidy(&node->ranks), kept = {0};

	node->count = rp_rankset_count(&node->ranks);
	head.n = ranges ? RP_MIN(head.n, (uint32_t)ranges + 1) : head.n;
	rp_rankset_add_set(&kept, &head);
	rp_rankset_take(&parent->ranks, &node->ranks);
	node->ranks = kept;
}

static void
count_ranks(struct builder *self)
{
	struct node *nodes = self->nodes.v;

	for (uint32_t i = (uint32_t)self->nodes.n - 1; i > RP_ROOT; i--) {
		rp_rankset_add_set(&nodes[i].ranks, rp_rankset_tidy(&nodes[i].here));
		pass_up(&nodes[i], &nodes[rp_tree_parent(self->tree->paths, i)],
		        self->options->ranges);
	}
	nodes->count = rp_rankset_count(rp_rankset_tidy(&nodes->ranks));
}

static void
hide_disagreement(struct builder *self)
{
	struct node *nodes = self->nodes.v;
	uint32_t size = (uint32_t)self->nodes.n;

	for (uint32_t i = 1; i < size; i++) {
		const struct node *parent = &nodes[rp_tree_parent(self->tree->paths, i)];

		nodes[i].hidden =
		    nodes[i].inside_call && (parent->hidden || nodes[i].count != parent->count);
	}
	for (uint32_t i = size - 1; i > RP_ROOT; i--)
		if (nodes[i].hidden)
			rp_rankset_take(&nodes[rp_tree_parent(self->tree->paths, i)].here,
			                &nodes[i].here);
}

static int
by_lowest_rank(void *context, uint32_t a, uint32_t b)
{
	const struct node *nodes = context;

	return RP_COMPARE(nodes[a].ranks.v[0].first, nodes[b].ranks.v[0].first);
}

/* Turns the visible nodes into branches, which take over their rank sets. */
static void
list_branches(struct builder *self, uint32_t *branch_of)
{
	struct rp_stack_tree *tree = self->tree;
	struct rp_step *steps = rp_tree_walk(tree->paths, by_lowest_rank, self->nodes.v);

	for (const struct rp_step *step = steps; step < steps + self->nodes.n; step++) {
		struct node *node = &self->nodes.v[step->node];
		struct rp_frame frame = rp_frame_split(rp_tree_frame(tree->paths, step->node));

		if (node->hidden) {
			rp_rankset_free(&node->ranks);
			continue;
		}
		if (node->is_call && !node->places_differ)
			frame.place = node->place;
		branch_of[step->node] = (uint32_t)tree->branches.n;
		*RP_PUSH(tree->branches) =
		    (struct rp_branch){.frame = frame,
		                       .node = step->node,
		                       .parent = branch_of[rp_tree_parent(tree->paths, step->node)],
		                       .depth = rp_tree_depth(tree->paths, step->node),
		                       .index = step->index,
		                       .siblings = step->siblings,
		                       .count = node->count,
		                       .ranks = node->ranks,
		                       .here = *rp_rankset_tidy(&node->here)};
	}
	free(steps);
}

static void
find_odd_groups(struct rp_stack_tree *tree)
{
	struct rp_branch *branches = tree->branches.v;
	int64_t *sizes = rp_alloc(tree->branches.n, sizeof(*sizes)), largest = 0, odd = 0;

	for (size_t i = 0; i < tree->branches.n; i++) {
		sizes[i] = rp_rankset_count(&branches[i].here);
		largest = RP_MAX(largest, sizes[i]);
	}
	while (tree->odd_count < RP_MAX_ODD) {
		size_t smallest = 0;

		for (size_t i = 1; i < tree->branches.n; i++)
			if (sizes[i] && (!smallest || sizes[i] < sizes[smallest]))
				smallest = i;
		odd += sizes[smallest];
		if (!smallest || ODD_RATIO * odd > largest) {
			/* Groups of equal size are either all odd, or none is. */
			while (smallest && tree->odd_count &&
			       rp_rankset_count(&branches[tree->odd[tree->odd_count - 1]].here) ==
			           sizes[smallest])
				tree->odd_count--;
			break;
		}
		tree->odd[tree->odd_count++] = smallest;
		sizes[smallest] = 0;
	}
	free(sizes);
}

static void
mark_motion(struct builder *self, struct rp_merged_record_list stacks)
{
	struct rp_rankset stuck = {0}, moving = {0};
	size_t snapshots = rp_find_motion(stacks, &stuck, &moving);

	self->forest->snapshots = RP_MAX(self->forest->snapshots, snapshots);
	for (size_t i = 0; snapshots > 1 && i < self->tree->branches.n; i++) {
		struct rp_branch *branch = &self->tree->branches.v[i];

		rp_rankset_add_set(&branch->stuck, &branch->here);
		rp_rankset_intersect(&branch->stuck, &stuck);
		rp_rankset_add_set(&branch->moving, &branch->here);
		rp_rankset_intersect(&branch->moving, &moving);
	}
	rp_rankset_free(&stuck);
	rp_rankset_free(&moving);
}

/* Keeps the oldest apart. The last one takes in all that are more recent. */
static void
add_standstill(struct rp_branch *branch, struct rp_standstill added, const struct rp_rankset *ranks)
{
	struct rp_standstill *all;
	size_t i = 0;

	while (i < branch->standstills.n && branch->standstills.v[i].since < added.since)
		i++;
	if (i == branch->standstills.n || branch->standstills.v[i].since != added.since) {
		RP_PUSH(branch->standstills);
		all = branch->standstills.v;
		memmove(&all[i + 1], &all[i], (branch->standstills.n - 1 - i) * sizeof(*all));
		all[i] = added;
	}
	all = branch->standstills.v;
	all[i].duration = RP_MIN(all[i].duration, added.duration);
	rp_rankset_add_set(&all[i].ranks, ranks);
	if (branch->standstills.n > MOST_STANDSTILLS) {
		rp_rankset_take(&all[MOST_STANDSTILLS].ranks, &all[MOST_STANDSTILLS - 1].ranks);
		all[MOST_STANDSTILLS - 1] = all[MOST_STANDSTILLS];
		branch->standstills.n--;
	}
}

/* Reads the attrs that latest_snapshots.h describes. */
static void
mark_followed(struct builder *self, struct rp_merged_record_list stacks, const uint32_t *branch_of)
{
	struct rp_stack_tree *tree = self->tree;

	for (size_t i = 0; i < stacks.n; i++) {
		struct rp_str attrs = stacks.v[i]->says.attrs;
		struct rp_standstill still = {0};
		uint32_t node = rp_tree_find(tree->paths, shape(self, stacks.v[i]->says.path));

		if (node == RP_NO_NODE || is_hidden_thread(self, stacks.v[i]))
			continue;
		while (self->nodes.v[node].hidden)
			node = rp_tree_parent(tree->paths, node);
		if (rp_attr(attrs, "moved").n)
			rp_rankset_add_set(&tree->branches.v[branch_of[node]].moving,
			                   &stacks.v[i]->ranks);
		else if (rp_parse_int64(rp_attr(attrs, "since"), &still.since) &&
		         rp_parse_int64(rp_attr(attrs, "still"), &still.duration))
			add_standstill(&tree->branches.v[branch_of[node]], still,
			               &stacks.v[i]->ranks);
	}
	for (struct rp_branch *branch = tree->branches.v;
	     branch < tree->branches.v + tree->branches.n; branch++) {
		rp_rankset_tidy(&branch->moving);
		for (size_t i = 0; i < branch->standstills.n; i++)
			rp_rankset_tidy(&branch->standstills.v[i].ranks);
	}
}

static int
compare_values(const void *a, const void *b, void *unused)
{
	const struct rp_value *x = a, *y = b;
	int order = x->node != y->node ? RP_COMPARE(x->node, y->node)
	                               : RP_COMPARE(y->is_param, x->is_param);

	(void)unused;
	if (!order)
		order = rp_str_compare(x->name, y->name);
	return order ? order : rp_str_compare(x->value, y->value);
}

static void
add_value(struct builder *self, const struct rp_merged_record *var, struct rp_rankset *current)
{
	struct rp_str attrs = var->says.attrs;
	uint32_t node = rp_tree_find(self->tree->paths, shape(self, var->says.path));
	bool cut_off = self->call_depth && self->options->mpi_frames == RP_MPI_NONE &&
	               rp_path_depth(rp_buf_str(&self->reduced)) > self->call_depth;

	bool is_later = rp_str_is(rp_attr(attrs, "declared"), "later");

	if (node == RP_NO_NODE || self->nodes.v[node].hidden || cut_off ||
	    (is_later && !self->options->full))
		return;
	*RP_PUSH(self->tree->values) =
	    (struct rp_value){node,
	                      rp_str_is(rp_attr(attrs, "scope"), "param"),
	                      is_later,
	                      rp_attr(attrs, "name"),
	                      rp_attr(attrs, "type"),
	                      rp_attr(attrs, "val"),
	                      *current};
	*current = (struct rp_rankset){0};
}

/* Different paths may have become one, so equal values are merged once more. */
static void
attach_values(struct rp_stack_tree *tree, const uint32_t *branch_of)
{
	struct rp_value *values = tree->values.v;
	size_t n = 0;

	rp_sort(values, tree->values.n, sizeof(*values), compare_values, NULL);
	for (size_t i = 0; i < tree->values.n; i++)
		if (n && compare_values(&values[n - 1], &values[i], NULL) == 0)
			rp_rankset_take(&values[n - 1].ranks, &values[i].ranks);
		else
			values[n++] = values[i];
	tree->values.n = n;
	while (n-- > 0) {
		struct rp_branch *branch = &tree->branches.v[branch_of[values[n].node]];

		rp_rankset_tidy(&values[n].ranks);
		branch->values = &values[n];
		branch->value_count++;
	}
}

static void
free_tree(struct rp_stack_tree *tree)
{
	for (size_t i = 0; i < tree->branches.n; i++) {
		struct rp_branch *branch = &tree->branches.v[i];

		rp_rankset_free(&branch->ranks);
		rp_rankset_free(&branch->here);
		rp_rankset_free(&branch->stuck);
		rp_rankset_free(&branch->moving);
		for (size_t j = 0; j < branch->standstills.n; j++)
			rp_rankset_free(&branch->standstills.v[j].ranks);
		free(branch->standstills.v);
	}
	for (size_t i = 0; i < tree->values.n; i++)
		rp_rankset_free(&tree->values.v[i].ranks);
	free(tree->branches.v);
	free(tree->values.v);
	rp_tree_destroy(tree->paths);
	rp_arena_free(&tree->places);
}

/* Groups, and for each the ranks for which it is current. */
struct record_range {
	struct rp_merged_record_list groups;
	struct rp_rankset *current;
};

/* Takes the groups of THREAD off the front of PILE, dropping any before them. */
static struct record_range
take_thread(struct record_range *record_range, const struct rp_id *thread)
{
	struct record_range taken = {0};

	for (; record_range->groups.n;
	     record_range->groups.v++, record_range->groups.n--, record_range->current++) {
		int order = rp_id_compare_threads(&record_range->groups.v[0]->thread, thread);

		if (order > 0)
			break;
		if (order == 0 && taken.groups.n++ == 0)
			taken = (struct record_range){{record_range->groups.v, 1},
			                              record_range->current};
	}
	return taken;
}

/* Returns whether some rank has two stacks at once. */
static bool
build_tree(struct builder *self, const struct rp_id *thread, struct record_range stacks,
           struct record_range vars)
{
	struct rp_stack_tree tree = {.thread = *thread, .paths = rp_tree_create()};
	uint32_t *branch_of;
	int64_t ends = 0;

	self->tree = &tree;
	self->nodes.n = 0;
	*RP_PUSH(self->nodes) = (struct node){0};
	for (size_t i = 0; i < stacks.groups.n; i++)
		if (stacks.current[i].n)
			add_stack(self, stacks.groups.v[i], &stacks.current[i]);
	count_ranks(self);
	hide_disagreement(self);
	rp_rankset_add_set(&self->forest->ranks, &self->nodes.v->ranks);
	branch_of = rp_alloc(self->nodes.n, sizeof(*branch_of));
	list_branches(self, branch_of);
	for (size_t i = 0; i < vars.groups.n; i++)
		if (vars.current[i].n)
			add_value(self, vars.groups.v[i], &vars.current[i]);
	attach_values(&tree, branch_of);
	find_odd_groups(&tree);
	if (self->options->follow)
		mark_followed(self, stacks.groups, branch_of);
	else
		mark_motion(self, stacks.groups);
	free(branch_of);
	for (size_t i = 0; i < tree.branches.n; i++)
		ends += rp_rankset_count(&tree.branches.v[i].here);
	if (tree.branches.n > 1)
		*RP_PUSH(self->forest->trees) = tree;
	else
		free_tree(&tree);
	self->tree = NULL;
	return ends > self->nodes.v->count;
}

static struct record_range
pile_up(struct rp_merged_record_list groups, struct rp_merged_record_list also)
{
	struct record_range record_range = {groups, rp_alloc(groups.n, sizeof(struct rp_rankset))};

	rp_current_ranks(record_range.current, groups, also);
	return record_range;
}

static void
free_pile(struct record_range record_range)
{
	for (size_t i = 0; i < record_range.groups.n; i++)
		rp_rankset_free(&record_range.current[i]);
	free(record_range.current);
}

void
rp_forest_build(struct rp_forest *forest, const struct rp_merged_records *groups,
                const struct rp_stack_options *options)
{
	struct builder self = {.options = options, .forest = forest};
	struct record_range stacks =
	    pile_up(rp_merged_records_of(groups, RP_STACK), rp_merged_records_of(groups, RP_PROC));
	struct record_range vars = pile_up(options->vars ? rp_merged_records_of(groups, RP_VAR)
	                                                 : (struct rp_merged_record_list){0},
	                                   stacks.groups);
	bool doubled = false;

	*forest = (struct rp_forest){0};
	for (struct record_range stacks_left = stacks, vars_left = vars; stacks_left.groups.n;) {
		const struct rp_id *thread = &stacks_left.groups.v[0]->thread;

		doubled |= build_tree(&self, thread, take_thread(&stacks_left, thread),
		                      take_thread(&vars_left, thread));
	}
	if (doubled)
		rp_warn(
		    "some ranks appear in two branches, because the input joins several snapshots of them; "
		    "to take several, use stack-grab --count");
	rp_rank_status_take(&forest->status, groups);
	rp_rankset_add_set(&forest->silent, &forest->status.ranks);
	rp_rankset_subtract(&forest->silent, rp_rankset_tidy(&forest->ranks));
	rp_rank_status_missing(&forest->status, &forest->ranks, &forest->missing);
	free_pile(stacks);
	free_pile(vars);
	free(self.nodes.v);
	rp_buf_free(&self.tidy);
	rp_buf_free(&self.reduced);
	rp_buf_free(&self.path);
}

void
rp_forest_free(struct rp_forest *forest)
{
	for (size_t i = 0; i < forest->trees.n; i++)
		free_tree(&forest->trees.v[i]);
	free(forest->trees.v);
	rp_rank_status_free(&forest->status);
	rp_rankset_free(&forest->ranks);
	rp_rankset_free(&forest->silent);
	rp_rankset_free(&forest->missing);
}
