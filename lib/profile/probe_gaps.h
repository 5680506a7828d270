/* What the probe could not record, as the attrs unseen and dropped of proc records say. */
#ifndef PROFILE_PROBE_GAPS_H
#define PROFILE_PROBE_GAPS_H

#include "job/rank_status.h"

enum rp_probe_gap {
	/* MPI calls were not seen. */
	RP_GAP_STATIC,
	RP_GAP_BYPASSED,
	RP_GAP_UNKNOWN_MPI,
	RP_GAP_NO_PROBE, /* or a reason that this version does not know */

	/* The probe ran out of room. */
	RP_GAP_PATHS,
	RP_GAP_SPANS,
	RP_GAP_DETAILS, /* anything that does not affect times */
	RP_PROBE_GAPS
};

struct rp_probe_gaps {
	struct rp_rankset ranks[RP_PROBE_GAPS];
	struct rp_rankset unseen, dropped; /* all ranks of each of the two kinds */
};

void rp_probe_gaps_find(struct rp_probe_gaps *gaps, const struct rp_rank_status *status);
void rp_probe_gaps_free(struct rp_probe_gaps *gaps);

static inline bool
rp_probe_gaps_any(const struct rp_probe_gaps *gaps)
{
	return gaps->unseen.n || gaps->dropped.n;
}

#endif
