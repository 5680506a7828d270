/* Formats durations, and other amounts that have a unit. None is negative. */
#ifndef TEXT_UNITS_H
#define TEXT_UNITS_H

#include <rankpipe/buf.h>

/* As options take it: "1.5ms". Rounded up to three digits. */
void rp_format_duration(struct rp_buf *out, rp_sum ns);

/* For a column of a table: "1.50 ms". */
void rp_format_duration_padded(struct rp_buf *out, double ns);

/* For pictures: "1.5 µs"; a tick on an axis, in the unit of the axis' END; and "1.5k ". */
void rp_format_seconds(struct rp_buf *out, double seconds);
void rp_format_tick(struct rp_buf *out, double ns, double end);
void rp_format_prefixed(struct rp_buf *out, double amount);

#endif
