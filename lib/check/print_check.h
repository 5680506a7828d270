/* trace-stat's report. */
#ifndef CHECK_PRINT_CHECK_H
#define CHECK_PRINT_CHECK_H

#include "check/trace_check.h"

/* With -v, no list is cut short. */
void rp_print_trace_check(struct rp_writer *out, const struct rp_trace_check *check);

#endif
