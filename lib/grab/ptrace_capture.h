/* Stopping threads for as long as it takes to copy their registers and stack. */
#ifndef GRAB_PTRACE_CAPTURE_H
#define GRAB_PTRACE_CAPTURE_H

#include <stdint.h>
#include <sys/types.h>

#include <rankpipe/buf.h>

enum { RP_MAX_REGISTERS = 32, RP_CAPTURES_AT_ONCE = 64 };

struct rp_capture {
	pid_t tid;
	int error; /* 0, ETIMEDOUT if the thread did not stop, or an errno value from ptrace */
	int64_t time, stopped_for;                    /* the second counts from asking it to stop */
	uint64_t pc, sp, registers[RP_MAX_REGISTERS]; /* by their DWARF numbers */
	unsigned register_count;
	struct rp_buf stack; /* its inner part, from stack_start on */
	uint64_t stack_start;
};

/* Fills up to RP_CAPTURES_AT_ONCE captures whose tid is set, waiting at most TIMEOUT for them all.
 */
void rp_capture(struct rp_capture *captures, size_t count, int64_t timeout);

/* Reads from a running process, and returns how much there was. */
size_t rp_peek(pid_t tid, uint64_t address, void *to, size_t size);

#endif
