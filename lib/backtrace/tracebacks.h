/*
 * The tracebacks of one form among the lines that have one prefix. Several processes may have
 * written them at once, so which lines belong together is decided only when all have been read.
 */
#ifndef BACKTRACE_TRACEBACKS_H
#define BACKTRACE_TRACEBACKS_H

#include "backtrace/dump.h"
#include "backtrace/log_forms.h"

struct rp_traceback_line {
	struct rp_raw_frame frame;
	int32_t number;     /* 0 for the first frame; -1 in a form without numbers */
	bool is_exception;  /* no frame, but the line that ends a Python traceback; its text is the
	                       name */
	bool is_inlined_in; /* shares the number of the line before */
	bool is_guess;      /* it may have come from another process */
	uint64_t line;
};

struct rp_traceback {
	struct rp_dump *dump;
	int32_t thread, tid; /* thread is RP_SOME_THREAD if the text has no number for it */
	bool is_fault, has_heading;
	size_t start; /* its first line, if nothing is mixed */
	uint64_t line;
};

struct rp_tracebacks {
	enum rp_form form;
	RP_ARRAY(struct rp_traceback_line) lines;
	RP_ARRAY(struct rp_traceback) all;
};

/* A traceback with the lines that are surely its own. */
struct rp_separated {
	const struct rp_traceback *traceback;
	RP_ARRAY(const struct rp_traceback_line *) lines;
	bool is_cut; /* its later lines are mixed with those of other tracebacks */
};

/* Returns an array with an element for each traceback. The caller frees it, and their lines. */
struct rp_separated *rp_separate_tracebacks(struct rp_dumps *dumps,
                                            const struct rp_tracebacks *tracebacks);

/* Counts LINE in the warning about mixed tracebacks. */
void rp_leave_out_mixed(struct rp_dumps *dumps, const struct rp_traceback_line *line);

/* A hash of the frame that ignores where its code was loaded. */
uint64_t rp_frame_hash(const struct rp_raw_frame *frame);

#endif
