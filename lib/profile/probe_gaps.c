/* Finds the ranks whose records lack something that the probe could not record. */
#include "profile/probe_gaps.h"

static enum rp_probe_gap
gap_of_unseen(struct rp_str reason)
{
	return rp_str_is(reason, "static")        ? RP_GAP_STATIC
	       : rp_str_is(reason, "bypassed")    ? RP_GAP_BYPASSED
	       : rp_str_is(reason, "unknown_mpi") ? RP_GAP_UNKNOWN_MPI
	                                          : RP_GAP_NO_PROBE;
}

static enum rp_probe_gap
gap_of_dropped(struct rp_str part)
{
	return rp_str_is(part, "paths")   ? RP_GAP_PATHS
	       : rp_str_is(part, "spans") ? RP_GAP_SPANS
	                                  : RP_GAP_DETAILS;
}

void
rp_probe_gaps_find(struct rp_probe_gaps *gaps, const struct rp_rank_status *status)
{
	*gaps = (struct rp_probe_gaps){0};
	for (size_t i = 0; i < status->procs.n; i++) {
		const struct rp_rankset *ranks = &status->procs.v[i]->ranks;
		struct rp_str attrs = status->procs.v[i]->says.attrs;
		struct rp_str unseen = rp_attr(attrs, "unseen"),
		              dropped = rp_attr(attrs, "dropped");

		if (unseen.n)
			rp_rankset_add_set(&gaps->ranks[gap_of_unseen(unseen)], ranks);
		while (dropped.n)
			rp_rankset_add_set(&gaps->ranks[gap_of_dropped(rp_str_cut(&dropped, ','))],
			                   ranks);
	}
	for (int gap = 0; gap < RP_PROBE_GAPS; gap++)
		rp_rankset_add_set(gap < RP_GAP_PATHS ? &gaps->unseen : &gaps->dropped,
		                   rp_rankset_tidy(&gaps->ranks[gap]));
	rp_rankset_tidy(&gaps->unseen);
	rp_rankset_tidy(&gaps->dropped);
}

void
rp_probe_gaps_free(struct rp_probe_gaps *gaps)
{
	for (int gap = 0; gap < RP_PROBE_GAPS; gap++)
		rp_rankset_free(&gaps->ranks[gap]);
	rp_rankset_free(&gaps->unseen);
	rp_rankset_free(&gaps->dropped);
}
