/* The wording that a timeline has both as SVG and on the page. */
#ifndef PLOT_TIMELINE_DRAW_H
#define PLOT_TIMELINE_DRAW_H

#include "plot/pictures.h"

/* In pixels, unless it has few lines or more than that. */
enum { RP_TIMELINE_HEIGHT = 512 };

/* "rank 3 thread 1" or "rank 3 gpu 0.1.7"; without "thread 0". */
void rp_label_thread(struct rp_markup *doc, const struct rp_thread *thread);
void rp_label_outlier(struct rp_markup *doc, const struct rp_outlier *outlier);

/* The time that the axis calls 0. */
int64_t rp_axis_origin(const struct rp_timeline *timeline);

/* Adds the critical path and the messages to the timeline's JSON, in about ROOM bytes at most. */
void rp_timeline_waits_json(struct rp_markup *doc, size_t room);

#endif
