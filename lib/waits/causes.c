/*
 * Paths that are too small to stand alone count together if they end in the same function, and
 * else for their caller. The ranks of a path form groups of similar cost, so that a little noise on
 * other ranks does not add them to a culprit's group.
 */
#include <math.h>

#include "waits/call_paths.h"
#include "waits/causes.h"

/* A rank belongs to a group if it has this share of the cost of the group's first rank. */
static const double similar = 0.15;

struct member {
	struct rp_path_cost *cost;
	bool has_other_callers; /* than the owner, whose function it is or calls */
	uint32_t owner;         /* the path for which it counts */
	double time, of_rank;   /* the second is of all members with this owner and rank */
};

struct group {
	struct rp_wait_cause cause;
	const struct member *first, *end;
};

/* The small paths that end in one function. */
struct function {
	double time;
	uint32_t largest;
};

struct node {
	double time;
	struct function *function;
	uint32_t owner;
	bool has_other_callers;
};

typedef RP_ARRAY(struct member) members;
typedef RP_ARRAY(struct group) groups;

/* It would say nothing to name the program's main function for a sum of small things. */
static bool
may_count_for_caller(const struct rp_tree *paths, uint32_t node)
{
	uint32_t caller = rp_tree_parent(paths, node);

	return caller != RP_ROOT && !rp_call_of_frame(rp_tree_frame(paths, node)).traits &&
	       (rp_tree_depth(paths, caller) > 1 ||
	        rp_frame_split(rp_tree_frame(paths, caller)).type.n);
}

/* Python gives these a frame of their own, but users think of them as lines of their function. */
static bool
is_expression(struct rp_str frame)
{
	return rp_str_among(rp_frame_split(frame).name,
	                    "<genexpr> <listcomp> <setcomp> <dictcomp> <lambda>");
}

/* The numbers of paths depend on how the workers shared the input, so ties go by their text. */
static int
compare_costs(const struct rp_tree *paths, uint32_t a, double a_time, uint32_t b, double b_time)
{
	struct rp_buf x = {0}, y = {0};
	int order = RP_COMPARE(round(b_time), round(a_time));

	if (!order)
		order = rp_str_compare(rp_tree_path(paths, a, &x), rp_tree_path(paths, b, &y));
	rp_buf_free(&x);
	rp_buf_free(&y);
	return order;
}

/* Gives the small paths of a function the largest of them as owner, if together they reach LEAST.
 */
static void
join_by_function(struct node *nodes, const struct rp_tree *paths, double least)
{
	struct rp_table *functions = rp_table_create(sizeof(struct function));

	for (uint32_t i = 1; i < rp_tree_size(paths); i++) {
		struct rp_str name = rp_frame_split(rp_tree_frame(paths, i)).name;
		struct function *function;

		if (nodes[i].time <= 0 || nodes[i].time >= least ||
		    rp_str_starts(name, RP_CODE_BEFORE) || is_expression(rp_tree_frame(paths, i)))
			continue;
		nodes[i].function = function = rp_table_put(functions, name, NULL);
		function->time += nodes[i].time;
		if (!function->largest || compare_costs(paths, i, nodes[i].time, function->largest,
		                                        nodes[function->largest].time) < 0)
			function->largest = i;
	}
	for (uint32_t i = 1; i < rp_tree_size(paths); i++) {
		if (nodes[i].function && nodes[i].function->time >= least) {
			nodes[i].owner = nodes[i].function->largest;
			nodes[i].has_other_callers = nodes[i].owner != i;
		}
	}
	rp_table_destroy(functions);
}

/* Callees have higher numbers than their callers. */
static void
join_to_callers(struct node *nodes, const struct rp_tree *paths, double least)
{
	for (uint32_t i = rp_tree_size(paths); i-- > 1;) {
		if (nodes[i].owner)
			continue;
		if (nodes[i].time > 0 &&
		    (nodes[i].time < least || is_expression(rp_tree_frame(paths, i))) &&
		    may_count_for_caller(paths, i))
			nodes[rp_tree_parent(paths, i)].time += nodes[i].time;
		else
			nodes[i].owner = i;
	}
	for (uint32_t i = 1; i < rp_tree_size(paths); i++)
		if (!nodes[i].owner)
			nodes[i] = nodes[rp_tree_parent(paths, i)];
}

static void
choose_owners(members *all, const struct rp_tree *paths, double least)
{
	struct node *nodes = rp_alloc(rp_tree_size(paths), sizeof(*nodes));

	for (size_t i = 0; i < all->n; i++)
		nodes[all->v[i].cost->path].time += all->v[i].time;
	join_by_function(nodes, paths, least);
	join_to_callers(nodes, paths, least);
	for (size_t i = 0; i < all->n; i++) {
		all->v[i].owner = nodes[all->v[i].cost->path].owner;
		all->v[i].has_other_callers = nodes[all->v[i].cost->path].has_other_callers;
	}
	free(nodes);
}

static int
compare_members(const void *left, const void *right, void *unused)
{
	const struct member *a = left, *b = right;

	(void)unused;
	return a->owner != b->owner       ? RP_COMPARE(a->owner, b->owner)
	       : a->of_rank != b->of_rank ? RP_COMPARE(b->of_rank, a->of_rank)
	                                  : RP_COMPARE(a->cost->rank, b->cost->rank);
}

/* Orders the members by owner, and then with the costliest rank first. */
static void
order_members(members *all)
{
	rp_sort(all->v, all->n, sizeof(*all->v), compare_members, NULL);
	for (size_t first = 0, end = 0; first < all->n; first = end) {
		double sum = 0;

		for (; end < all->n && all->v[end].owner == all->v[first].owner &&
		       all->v[end].cost->rank == all->v[first].cost->rank;
		     end++)
			sum += all->v[end].time;
		for (size_t i = first; i < end; i++)
			all->v[i].of_rank = sum;
	}
	rp_sort(all->v, all->n, sizeof(*all->v), compare_members, NULL);
}

static struct group
group_from(const struct member *first, const struct member *end)
{
	struct group group = {
	    {first->owner, .saved_if_removed = NAN, .saved_if_spread = NAN}, first, first};
	double in_callees = 0;

	for (; group.end < end && group.end->owner == first->owner &&
	       group.end->of_rank >= similar * first->of_rank;
	     group.end++) {
		group.cause.time += group.end->time;
		group.cause.has_other_callers |= group.end->has_other_callers;
		if (group.end->cost->path != first->owner && !group.end->has_other_callers)
			in_callees += group.end->time;
	}
	group.cause.is_in_callees = in_callees > group.cause.time / 2;
	return group;
}

static int
compare_groups(const void *left, const void *right, void *paths)
{
	const struct group *a = left, *b = right;
	int order =
	    compare_costs(paths, a->cause.path, a->cause.time, b->cause.path, b->cause.time);

	return order ? order : RP_COMPARE(a->first, b->first);
}

static void
add_cause(rp_wait_causes *causes, const struct group *group)
{
	struct rp_wait_cause *cause = RP_PUSH(*causes);

	*cause = group->cause;
	for (const struct member *member = group->first; member < group->end; member++) {
		rp_rankset_add(&cause->ranks, member->cost->rank, member->cost->rank);
		member->cost->cause = (uint32_t)causes->n;
	}
	rp_rankset_tidy(&cause->ranks);
}

void
rp_find_causes(rp_wait_causes *causes, struct rp_table *costs, enum rp_wait_metric metric,
               const struct rp_tree *paths, double least)
{
	members all = {0};
	groups found = {0};

	for (size_t i = 0; i < rp_table_count(costs); i++) {
		struct rp_path_cost *cost = rp_table_at(costs, i);

		cost->cause = 0;
		if (cost->time[metric] > 0 && rp_is_named_path(cost->path))
			*RP_PUSH(all) = (struct member){cost, .time = cost->time[metric]};
	}
	choose_owners(&all, paths, least);
	order_members(&all);
	for (size_t next = 0; next < all.n;) {
		struct group group = group_from(&all.v[next], all.v + all.n);

		if (group.cause.time >= fmax(least, 1))
			*RP_PUSH(found) = group;
		next = (size_t)(group.end - all.v);
	}
	rp_sort(found.v, found.n, sizeof(*found.v), compare_groups, (void *)paths);
	for (size_t i = 0; i < found.n; i++)
		add_cause(causes, &found.v[i]);
	free(all.v);
	free(found.v);
}
