/* Reads and writes that move all their bytes unless a signal, or a stop, ends them half way. */
#ifndef GRAB_SHORT_TRANSFER_H
#define GRAB_SHORT_TRANSFER_H

#include <sys/types.h>

#include "grab/system_call.h"

struct rp_short_transfer {
	struct rp_system_call call; /* the program's */
	uint64_t done;              /* bytes so far */
	uint64_t returns_to;
	bool on_socket;
	bool is_inside,
	    is_abandoned; /* the first: between entering a call for the rest and leaving it */
};

/* Whether the call of thread TID is of that kind, and has bytes left. */
bool rp_transfer_is_short(struct rp_short_transfer *transfer, pid_t tid);

/* Sets *REST to a call that moves the next bytes of such a transfer. False if none are left. */
bool rp_short_transfer_rest(const struct rp_short_transfer *transfer, pid_t tid,
                            struct rp_system_call *rest);

#endif
