/* Tells from a frame what its time is spent on. */
#include "profile/activities.h"
#include "base/alloc.h"
#include "calltree/frame_names.h"
#include "calltree/function_frames.h"
#include "record/mpi_calls.h"

enum rp_activity
rp_activity_of(struct rp_frame frame, enum rp_activity caller)
{
	enum rp_frame_class class;

	if (caller != RP_COMPUTING)
		return caller;
	if (rp_frame_is_mpi(frame))
		return rp_mpi_call_is_io(rp_mpi_call_find(frame.name)) ? RP_IN_FILE_IO : RP_IN_MPI;
	class = rp_frame_class_of(frame);
	return class == RP_FRAME_FILE_IO   ? RP_IN_FILE_IO
	       : class == RP_FRAME_WAITING ? RP_OTHER_WAITING
	                                   : RP_COMPUTING;
}

uint8_t *
rp_activities_of(const struct rp_tree *tree)
{
	uint8_t *activities = rp_alloc(rp_tree_size(tree), sizeof(*activities));

	for (uint32_t i = 1; i < rp_tree_size(tree); i++)
		activities[i] = rp_activity_of(rp_frame_split(rp_tree_frame(tree, i)),
		                               activities[rp_tree_parent(tree, i)]);
	return activities;
}

/* A tie goes to the lower rank, so that the order of merging does not matter. */
void
rp_computing_range_merge(struct rp_computing_range *range, struct rp_computing_range more)
{
	if (!more.ranks)
		return;
	if (!range->ranks || more.least < range->least ||
	    (more.least == range->least && more.least_rank < range->least_rank)) {
		range->least = more.least;
		range->least_rank = more.least_rank;
	}
	if (!range->ranks || more.most > range->most ||
	    (more.most == range->most && more.most_rank < range->most_rank)) {
		range->most = more.most;
		range->most_rank = more.most_rank;
	}
	range->ranks += more.ranks;
}
