/* The threads that read one input and its filter, and the state that their supervisor sees. */
#ifndef GATHER_READER_THREAD_H
#define GATHER_READER_THREAD_H

#include <pthread.h>

#include "gather/merge_streams.h"
#include "gather/read_input.h"
#include "gather/subprocess.h"

/* What to read, and where it goes. */
struct rp_input_spec {
	/* The source is one of these three. */
	const char *path;
	char *const *argv;
	struct rp_stream_merge *merge;

	const char *filter, *filter_name; /* a shell command or NULL, and its name in messages */
	int32_t input, rank;              /* the rank is for records that have none, or -1 */
	bool is_of_run;                   /* the file is one of a set that should cover the job */
	struct rp_sink sink;
};

/* A thread that reads a file, a merge, or the output of a command. */
struct rp_reader_thread {
	struct rp_reader_threads *threads;
	char *name;
	struct rp_input_reader reader;
	struct rp_buf messages;
	pthread_t handle;
	int cancel; /* an eventfd */
	bool started;
	atomic_bool busy;

	struct rp_subprocess process;
	int output; /* of the command */
	_Atomic int status;
	atomic_bool runs, killed;
	int64_t exited_at; /* in the time spent */
	bool left_processes;
};

/* The source writes to the filter, if there is one, and the last thread writes to the sink. */
struct rp_reader_threads {
	struct rp_input_spec spec;
	struct rp_reader_thread source, filter;
	int to_filter, wake_fd; /* an eventfd, written to when a thread ends */
	atomic_bool feeding;    /* the source is waiting for the filter */

	pthread_mutex_t sink_lock; /* held while the sink keeps us waiting */
	bool abandoned;            /* the sink must not be used any more */
};

/* The bodies of the two threads. The argument is their struct rp_reader_thread. */
void *rp_reader_thread_read_source(void *thread);
void *rp_reader_thread_read_filter(void *thread);

#endif
