/* What stage.c, which watches, and leg.c, whose threads do the reading, share. */
#ifndef GATHER_READER_THREAD_H
#define GATHER_READER_THREAD_H

#include <pthread.h>

#include "gather/read_input.h"
#include "gather/subprocess.h"
#include "gather/supervise_input.h"

/* A thread that reads a file, a join, or the output of a command. */
struct rp_reader_thread {
	struct rp_reader_threads *legs;
	char *name;
	struct rp_input_reader pump;
	struct rp_buf said;
	pthread_t thread;
	int cancel; /* an eventfd */
	bool started;
	atomic_bool busy;

	struct rp_subprocess ward;
	int output; /* of the command */
	_Atomic int status;
	atomic_bool runs, killed;
	int64_t exited_at; /* in the time spent */
	bool had_stragglers;
};

/* The source's leg feeds the filter, if there is one, and the last leg feeds the sink. */
struct rp_reader_threads {
	struct rp_supervised_input stage;
	struct rp_reader_thread source, filter;
	int to_filter, bell; /* the bell, an eventfd, rings when a thread ends */
	atomic_bool feeding; /* the source is waiting for the filter */

	pthread_mutex_t sink_lock; /* held while the sink keeps us waiting */
	bool abandoned;            /* the sink must not be used any more */
};

/* The bodies of the two threads, whose argument is their leg. */
void *rp_reader_thread_read_source(void *leg);
void *rp_reader_thread_read_filter(void *leg);

#endif
