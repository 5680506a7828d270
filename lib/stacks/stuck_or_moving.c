/* Compares where a thread was in several snapshots. */
#include "stacks/stuck_or_moving.h"
#include "calltree/frame_names.h"
#include "record/rankset_overlap.h"

/* Adds to SHARED the ranks that are in more than one of the SETS, and destroys those. */
static void
find_shared(struct rp_table *sets, struct rp_rankset *shared)
{
	rp_rankset_find_shared(sets, shared);
	for (size_t i = 0; i < rp_table_count(sets); i++)
		rp_rankset_free(rp_table_at(sets, i));
	rp_table_destroy(sets);
}

struct rp_str
rp_stack_position(struct rp_buf *tidy, struct rp_str path)
{
	struct rp_str call, name;

	rp_stack_tidy(tidy, path);
	rp_stack_above_mpi(rp_buf_str(tidy), &call);
	name = rp_frame_split(call).name;
	return call.n ? rp_str_between(tidy->p, name.p + name.n) : rp_buf_str(tidy);
}

size_t
rp_find_motion(struct rp_merged_record_list stacks, struct rp_rankset *stuck,
               struct rp_rankset *moving)
{
	struct rp_table *by_snapshot, *by_position;
	struct rp_rankset dead = {0};
	struct rp_buf tidy = {0};
	size_t snapshots = 1;

	while (snapshots < stacks.n && stacks.v[snapshots]->says.snap == stacks.v[0]->says.snap)
		snapshots++;
	if (snapshots >= stacks.n)
		return 1;
	by_snapshot = rp_table_create(sizeof(struct rp_rankset));
	by_position = rp_table_create(sizeof(struct rp_rankset));
	for (size_t i = 0; i < stacks.n; i++) {
		const struct rp_merged_record *group = stacks.v[i];

		/* A thread that has died is neither stuck nor moving. */
		if (rp_attr(group->says.attrs, "fault").n)
			rp_rankset_add_set(&dead, &group->ranks);
		rp_rankset_add_set(rp_table_put(by_snapshot, RP_KEY(group->says.snap), NULL),
		                   &group->ranks);
		rp_rankset_add_set(
		    rp_table_put(by_position, rp_stack_position(&tidy, group->says.path), NULL),
		    &group->ranks);
	}
	snapshots = rp_table_count(by_snapshot);
	find_shared(by_snapshot, stuck);
	find_shared(by_position, moving);
	rp_rankset_subtract(stuck, rp_rankset_tidy(&dead));
	rp_rankset_free(&dead);
	rp_rankset_intersect(moving, stuck);
	rp_rankset_subtract(stuck, moving);
	rp_buf_free(&tidy);
	return snapshots;
}
