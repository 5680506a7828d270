/* What the readers of debuggers' text share: the text is split by rank and parsed line by line. */
#ifndef BACKTRACE_DEBUGGER_H
#define BACKTRACE_DEBUGGER_H

#include "backtrace/dump.h"

/* The text of one rank, or all the text that has no rank. */
struct rp_session {
	struct rp_dumps *dumps;
	const struct rp_debugger *debugger;
	struct rp_dump *dump;       /* the one that gets the next stack */
	struct rp_dump_stack stack; /* the frames printed last; the parser sets thread and tid */
	struct rp_place place;      /* of the line being parsed */
	struct rp_buf pending;      /* a frame that the next line may continue */
	int32_t pending_number;
	uint64_t pending_line;
	void *state; /* the parser's own; it starts zeroed */
};

struct rp_debugger {
	const char *looks_like;
	bool outermost_first, lacks_procs;
	size_t state_size;

	/* Parses a line, and returns whether to go on. Gets an empty line at the end. */
	bool (*parse)(struct rp_session *session, struct rp_str line);
	void (*free_state)(void *state); /* or NULL */
};

bool rp_import_debugger(struct rp_import *import, const struct rp_debugger *debugger);

/* Adds frame NUMBER, which must be higher than the last. On failure, prints an error. */
bool rp_session_add_frame(struct rp_session *session, int32_t number,
                          const struct rp_raw_frame *frame);

/* The frame that was added last, or NULL if the stack has ended. */
struct rp_dump_frame *rp_session_frame(const struct rp_session *session);

/* Adds the stack to its thread. If it contradicts that thread's stack, starts a new dump. */
void rp_session_end_stack(struct rp_session *session);

/* Starts a dump of the process PID, which is 0 if unknown. */
void rp_session_new_process(struct rp_session *session, int32_t pid);

/* Warns if LINE, which the parser has no use for, looks like a frame. */
void rp_session_skip_line(struct rp_session *session, struct rp_str line);

/* Reports LINE as bad, and returns whether to go on. */
bool rp_session_bad_line(struct rp_session *session, uint64_t line, const char *why);

/* Takes "#NUMBER" and the blanks after it off the front of *LINE. */
bool rp_take_frame_number(struct rp_str *line, int32_t *number);

#endif
