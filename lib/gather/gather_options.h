/* trace-gather's options, and the state that the threads of one rank share. */
#ifndef GATHER_GATHER_OPTIONS_H
#define GATHER_GATHER_OPTIONS_H

#include <stdatomic.h>

#include <rankpipe/options.h>

#include "gather/merge_streams.h"

struct rp_gather_options {
	struct rp_operands operands; /* patterns, or a command if they follow "--" */
	const char *each, *reduce;   /* shell commands, or NULL */
	const char *output, *pipe;   /* at most one */
	int fanout;
	int order;                     /* RP_BY_INPUT or an enum rp_sort_by */
	int64_t timeout, rank_timeout; /* the first is 0 for none */
	bool skip_bad, accept_partial, shows_progress;
};

struct rp_gather_task {
	const struct rp_gather_options *options;
	atomic_bool
	    stopped; /* nobody wants the result any more; streams end soon, and are dropped */

	/* Of this rank's own inputs. */
	_Atomic int64_t inputs_done, bytes_read;
	_Atomic int32_t current_input; /* INT32_MAX for none */
};

#endif
