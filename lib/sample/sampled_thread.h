/* Follows one thread of the program, so that each moment of its wall time goes to some sample. */
#ifndef SAMPLE_SAMPLED_THREAD_H
#define SAMPLE_SAMPLED_THREAD_H

#include "sample/recorder.h"

/* The number of a thread that has ended, and the end of the time that it has accounted for. */
struct rp_spare_number {
	int32_t number;
	int64_t since;
};

/* What the threads of the sampled process share. */
struct rp_sampled_process {
	struct rp_map *map;
	struct rp_sample_recorder *recorder;
	struct rp_stack_namer *namer;
	pid_t pid;
	int64_t period;

	/* Of the present round. */
	int64_t now;
	struct rp_map_clock clock; /* with now as its origin */
	bool is_paused;            /* MPI is starting or ending, which is not the program's time */

	bool is_thorough; /* so it also looks at threads that were idle */

	/* From the threads. */
	int64_t hurry_until;          /* until then, rounds should come once a period */
	int perf_error, ptrace_error; /* why that way is closed, or 0 */
	uint64_t stops;
	int rings; /* of perf events that are open */
	RP_ARRAY(struct rp_spare_number) spare_numbers;
	struct rp_buf text;
};

struct rp_sampled_thread;

/* Its time counts from SINCE. */
struct rp_sampled_thread *rp_sampled_thread_create(struct rp_sampled_process *process, pid_t tid,
                                                   int64_t since);
void rp_sampled_thread_destroy(struct rp_sampled_thread *self);

/* Records what has come in since the last round, and looks at the thread if that is needed. */
void rp_sampled_thread_round(struct rp_sampled_thread *self);

#endif
