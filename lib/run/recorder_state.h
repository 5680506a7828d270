/* The state of a rank's recorder, which the files of this folder share. */
#ifndef RUN_RECORDER_STATE_H
#define RUN_RECORDER_STATE_H

#include <rankpipe/writer.h>

#include "base/alloc.h"
#include "base/launcher.h"
#include "run/child.h"
#include "run/job_files.h"
#include "run/oom.h"
#include "run/run.h"
#include "shm/death.h"
#include "shm/decode.h"
#include "shm/ticks.h"

enum { RP_HUNG_STATUS = 124 };

struct rp_run_output {
	char *wanted, *directory; /* they differ if another job uses the first */
	char *file, *link, *tag;
	int fd;
	bool rank_was_taken; /* by another process that seemed to be of this job */
	bool is_first_rank;  /* to have come here */
};

struct rp_run_snapshot {
	struct rp_buf records; /* the last one's */
	int64_t stacks_at;     /* when it was taken, if it has stacks; else 0 */
	bool is_open;          /* records are being collected */
};

struct rp_run_stream {
	bool has_begun; /* spans or samples have been written */
	uint64_t spans; /* since the last flush */
	int64_t flushed_at;
};

struct rp_run_hang {
	int64_t timed_out, next_check, judge_at, killing_since; /* times, or 0 */
	bool killed;

	/* A rank that has not timed out, and since when its file has had this time. */
	int32_t awaited;
	int64_t awaited_touch, awaited_since;
};

struct rp_run_ending {
	struct rp_death_note death; /* its cause is set once the rank is known to be dying */
	bool by_oom_killer;
	struct rp_buf traceback; /* of a Python exception */
	int64_t noticed;         /* when another rank's death was, or 0 */
	int64_t kept_until;      /* until when the state at that death stays the last, or 0 */
	int64_t report_at;       /* when this rank is to print the verdict, or 0 */
	int64_t signal_seen;     /* the last value of the child's told_to_end */
	bool saved, announced;
};

struct rp_recorder {
	const struct rp_run_options *options;
	char *const *argv;
	struct rp_child *child;
	struct rp_launch launch;
	struct rp_buf environment; /* that LAUNCH borrows from */

	struct rp_mapping mapping;
	struct rp_map *map;
	char *map_path;
	struct rp_sites *sites;
	struct rp_shm_decoder *decoder;
	struct rp_sampler *sampler;
	struct rp_writer *out;
	bool lost_spans, knows_mpi_rank;
	const char *unseen; /* why the probe is not in the program, or NULL */

	struct rp_job_files *job;
	unsigned marks; /* as last read */
	int64_t next_look, last_look, next_poll, next_search;

	struct rp_run_output output;
	struct rp_run_snapshot snapshot;
	struct rp_run_stream stream;
	struct rp_run_hang hang;
	struct rp_run_ending ending;
	struct rp_oom_watch oom;
};

/* The process that is measured. */
static inline pid_t
rp_recorder_program(const struct rp_recorder *self)
{
	return self->map->owner > 0 ? self->map->owner : self->child->pid;
}

/* Whether the program has entered MPI_Init. */
static inline bool
rp_recorder_uses_mpi(const struct rp_recorder *self)
{
	return self->map->mpi_size || self->map->leaving_out_since || self->map->left_out;
}

/* How long the rank has made no progress in MPI. */
static inline int64_t
rp_recorder_idle_time(const struct rp_recorder *self)
{
	const struct rp_map *map = self->map;

	return rp_ticks_to_ns(&map->clock,
	                      map->last_seen - RP_MIN(map->progress_at, map->last_seen));
}

#endif
