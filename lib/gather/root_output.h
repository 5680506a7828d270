/* The root's output: stdout, a file, or a command. */
#ifndef GATHER_ROOT_OUTPUT_H
#define GATHER_ROOT_OUTPUT_H

#include <pthread.h>

#include <rankpipe/writer.h>

#include "gather/gather_options.h"
#include "gather/subprocess.h"

struct rp_root_output {
	struct rp_gather_task *task;
	struct rp_writer *out;
	size_t bytes; /* about how many were written */
	struct rp_subprocess consumer;
	int pipe;
	struct rp_buf messages;
	atomic_bool closed_early;

	pthread_mutex_t lock; /* over the next; zeroed, there is nothing to watch */
	int watched;
};

/* An output that cannot be opened or written to stops the task. */
void rp_root_output_open(struct rp_root_output *output, struct rp_gather_task *task);
struct rp_sink rp_root_output_sink(struct rp_root_output *output);

/* Checks whether the consumer has exited while nothing was written. Any thread may call it. */
void rp_root_output_watch(struct rp_root_output *output);

/* Waits for a consumer, and returns the exit status for the whole gather. */
int rp_root_output_close(struct rp_root_output *output, enum rp_outcome outcome);

#endif
