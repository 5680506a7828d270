/*
 * One source of records, perhaps through a filter, watched until it ends, fails or is out of time.
 * Whatever its commands and files do, this returns, unless the sink or the join keep it waiting.
 */
#ifndef GATHER_SUPERVISE_INPUT_H
#define GATHER_SUPERVISE_INPUT_H

#include "gather/gather_options.h"
#include "gather/subtree_status.h"

struct rp_supervised_input {
	/* The source is one of these three. */
	const char *path;
	char *const *argv;
	struct rp_join *join;

	const char *filter, *filter_name; /* a shell command or NULL, and its name in messages */
	int32_t input, rank;              /* the rank is for records that have none, or -1 */
	bool is_of_run;                   /* the file is one of a set that should cover the job */
	struct rp_sink sink;
};

/* Returns whether all records arrived. Adds counts to ACCOUNT, and lines of messages to SAID. */
bool rp_supervised_input_run(const struct rp_supervised_input *stage, struct rp_gather_task *task,
                             struct rp_subtree_status *account, struct rp_buf *said);

#endif
