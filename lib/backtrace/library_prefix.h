/* The prefixes that libraries put before their own lines: Open MPI's host and pid, others' rank. */
#ifndef BACKTRACE_LIBRARY_PREFIX_H
#define BACKTRACE_LIBRARY_PREFIX_H

#include "import/launcher_prefix.h"

struct rp_log_line {
	struct rp_rank_line line;
	struct rp_str host;
	int32_t pid;   /* or 0 */
	bool is_petsc; /* it began with "[0]PETSC ERROR:" */
	bool is_guess; /* the line was broken, and may be another process's */
};

/* Like rp_read_rank_lines, but takes these prefixes off too. */
bool rp_read_log_lines(struct rp_import *import,
                       void (*take)(void *context, const struct rp_log_line *line), void *context);

#endif
