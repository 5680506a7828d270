/* Keeps the run time linear in the number of records, even if their rank sets overlap. */
#ifndef PROFILE_OVERLAPPING_SETS_H
#define PROFILE_OVERLAPPING_SETS_H

#include "profile/profile.h"

/*
 * The profile must be arranged. If the rank sets of its threads overlap heavily, moves their cells
 * to new threads whose sets do not, and returns true. The profile must then be arranged again.
 */
bool rp_split_overlapping_sets(struct rp_profile *profile);

/* Calls rp_rankset_classes for the threads. Members are indices of threads. */
void rp_visit_rank_classes(const struct rp_profile *profile, rp_class_visitor *visit,
                           void *context);

/* Prints an error and fails if adding up the threads for each rank is past the limit. */
bool rp_check_overlapping_sets(const struct rp_profile *profile);

#endif
