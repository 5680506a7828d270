/* Printing where the time goes. */
#ifndef PROFILE_PRINT_PROFILE_H
#define PROFILE_PRINT_PROFILE_H

#include "profile/report_rows.h"

/* In space-time-stack's form; with FLAT, one list of own costs in place of the two trees. */
void rp_print_times(struct rp_writer *out, const struct rp_breakdown *breakdown,
                    struct rp_peaks *peaks, bool flat);

/* The same rows with space-time-stack's JSON keys. */
void rp_print_times_json(struct rp_writer *out, const struct rp_breakdown *breakdown, bool flat);

/* A frame's type as reports name it. */
struct rp_str rp_type_name(struct rp_frame frame);

/* Whether a row has a remainder and a rate of kernels. */
bool rp_row_is_region(const struct rp_row *row);

#endif
