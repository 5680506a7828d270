/*
 * Errors, warnings and notes. Each is one line on stderr, written in one call, with control bytes
 * escaped, so users' text may be passed as it is. Library functions report failures with these.
 */
#ifndef RANKPIPE_DIAG_H
#define RANKPIPE_DIAG_H

#include <rankpipe/buf.h>

enum rp_exit { RP_EXIT_FINE, RP_EXIT_FINDING, RP_EXIT_TROUBLE };

enum rp_verbosity { RP_QUIET = -1, RP_NORMAL, RP_VERBOSE, RP_DETAILED };

extern int rp_verbosity;

/* Prints "tool: ...", even with --quiet. Returns false, for `return rp_error(...)`. */
bool rp_error(const char *format, ...) RP_PRINTF(1);

/* Prints "tool: warning: ...", except with --quiet. */
void rp_warn(const char *format, ...) RP_PRINTF(1);

/* Prints "tool: ..." if the verbosity is at least LEVEL. */
void rp_info(enum rp_verbosity level, const char *format, ...) RP_PRINTF(2);

/* Like rp_info, but without the tool's name. */
void rp_say(enum rp_verbosity level, const char *format, ...) RP_PRINTF(2);

/*
 * Redirects this thread's messages to LINES, or back to stderr if that is NULL. Returns the
 * previous buffer.
 */
struct rp_buf *rp_diag_divert(struct rp_buf *lines);

#endif
