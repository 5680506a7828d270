/* Keeps the time for records whose rank sets overlap in proportion to their number. */
#ifndef PROFILE_OVERLAPPING_SETS_H
#define PROFILE_OVERLAPPING_SETS_H

#include "profile/profile.h"

/*
 * The threads of a profile are arranged. If their rank sets overlap heavily, gives their cells to
 * new threads whose sets do not, and returns true; the profile must then be arranged again.
 */
bool rp_split_overlapping_sets(struct rp_profile *profile);

/* Calls rp_rankset_classes for the threads. Members are indices of threads. */
void rp_visit_rank_classes(const struct rp_profile *profile, rp_class_visitor *visit,
                           void *context);

/* Prints an error and fails if adding up the threads for each rank is past the limit. */
bool rp_check_overlapping_sets(const struct rp_profile *profile);

#endif
