/* A profile as records. */
#ifndef PROFILE_WRITE_RECORDS_H
#define PROFILE_WRITE_RECORDS_H

#include "profile/profile.h"

/* A prof record for each thread, metric and path. */
bool rp_write_profs(struct rp_writer *out, const struct rp_profile *profile);

/* Of a reduced profile: merged procs, stats, the highest peaks, and the other records sorted. */
void rp_write_stats(struct rp_writer *out, const struct rp_profile *profile);

#endif
