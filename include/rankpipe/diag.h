/*
 * Diagnostics. Each is one write of one line to stderr, with control bytes made visible, so
 * users' text may be passed as it is. A library function that fails has said why through these.
 */
#ifndef RANKPIPE_DIAG_H
#define RANKPIPE_DIAG_H

#include <rankpipe/buf.h>

enum rp_exit { RP_EXIT_FINE, RP_EXIT_FINDING, RP_EXIT_TROUBLE };

enum rp_verbosity { RP_QUIET = -1, RP_NORMAL, RP_VERBOSE, RP_DETAILED };

extern int rp_verbosity;

/* "tool: ...", also when quiet. Returns false, for `return rp_error(...)`. */
bool rp_error(const char *format, ...) RP_PRINTF(1);

/* "tool: warning: ...", unless quiet. */
void rp_warn(const char *format, ...) RP_PRINTF(1);

/* "tool: ...", from LEVEL on. */
void rp_info(enum rp_verbosity level, const char *format, ...) RP_PRINTF(2);

/* A line without the tool's name, from LEVEL on. */
void rp_say(enum rp_verbosity level, const char *format, ...) RP_PRINTF(2);

/* Adds this thread's diagnostics to LINES instead, until that is NULL. Returns the previous one. */
struct rp_buf *rp_diag_divert(struct rp_buf *lines);

#endif
