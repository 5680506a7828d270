/* The system call that a thread is in, which /proc tells without waking it. */
#ifndef GRAB_SYSTEM_CALL_H
#define GRAB_SYSTEM_CALL_H

#include <rankpipe/str.h>

#include "symbol/registers.h"

enum { RP_NO_SYSTEM_CALL = -1, RP_SYSTEM_CALL_TEXT = 256 };

struct rp_system_call {
	int64_t number;
	uint64_t arguments[6];
	bool after_fault; /* in no call, but back from the kernel after a page fault */
};

/*
 * Reads the TEXT of /proc/TID/syscall, and returns false if the thread is running. Only a few of
 * the REGISTERS are known this way.
 */
bool rp_blocked_parse(struct rp_str text, struct rp_system_call *call,
                      struct rp_registers *registers);

/* Whether a thread that is blocked in CALL can be stopped and resumed with no visible effect. */
bool rp_system_call_resumes(const struct rp_system_call *call);

#endif
