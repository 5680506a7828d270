/* Printing where the time goes. */
#ifndef PROFILE_PRINT_PROFILE_H
#define PROFILE_PRINT_PROFILE_H

#include "profile/report_rows.h"

/* In space-time-stack's form; with FLAT, one list of own costs in place of the two trees. */
void rp_print_times(struct rp_writer *out, const struct rp_breakdown *breakdown,
                    struct rp_peaks *peaks, bool flat);

/* The same rows with space-time-stack's JSON keys. */
void rp_print_times_json(struct rp_writer *out, const struct rp_breakdown *breakdown, bool flat);

struct rp_table_layout {
	int width;        /* in columns; with 0, names are never shortened */
	int depth;        /* of the call tree, or 0 */
	double threshold; /* the least imbalance to show, in percent of the run */
	bool is_flat;     /* all hot spots, and no call tree */
	bool shows_lines; /* functions are told apart by their places */
};

/* As aligned tables, the hottest functions first. */
void rp_print_times_table(struct rp_writer *out, const struct rp_breakdown *breakdown,
                          const struct rp_table_layout *layout);

/* Sections that both text layouts have. Each adds nothing if it has nothing to say. */
void rp_add_time_summary(struct rp_buf *out, const struct rp_breakdown *breakdown);
void rp_add_unfinished(struct rp_buf *out, const struct rp_breakdown *breakdown);
void rp_add_lost_ranks(struct rp_buf *out, const struct rp_breakdown *breakdown);

/* A line for each kind of gap, which starts with PREFIX. */
void rp_add_probe_gaps(struct rp_buf *out, const struct rp_probe_gaps *gaps, const char *prefix);

/* These add "f at a.c:3", "main/f at a.c:3" and "1.50 ms". */
void rp_add_frame_name(struct rp_buf *out, struct rp_frame frame);
void rp_add_path_names(struct rp_buf *out, struct rp_str path);
void rp_add_seconds(struct rp_buf *out, double seconds);

/* NULL for an activity that this run could not see. */
const char *rp_activity_name(const struct rp_time_summary *summary, enum rp_activity activity);

/* What the empty path is called, with or without its children. */
const char *rp_root_name(bool is_own);

/* A frame's type as reports name it. */
struct rp_str rp_type_name(struct rp_frame frame);

/* Whether a row has a remainder and a rate of kernels. */
bool rp_row_is_region(const struct rp_row *row);

/* False for the offset at which a sampled function starts, which adds nothing to its name. */
bool rp_place_is_worth_showing(const struct rp_breakdown *breakdown, struct rp_frame frame);

#endif
