/* A trace as the wait analysis needs it: its events in order of time, its threads and its ranks. */
#ifndef WAITS_TRACE_EVENTS_H
#define WAITS_TRACE_EVENTS_H

#include "clocks/clock_map.h"
#include "job/time_range.h"
#include "sort/extsort.h"
#include "waits/call_paths.h"
#include "waits/waits.h"

enum rp_event_kind {
	RP_EVENT_SPAN,
	RP_EVENT_SAMPLE,
	RP_EVENT_SAME_SPAN /* another message of the span before it */
};

/* The part that a call takes in a message or collective. */
enum rp_event_role {
	RP_ROLE_SEND = 1 << 0,
	RP_ROLE_RECEIVE = 1 << 1,
	RP_ROLE_COLLECTIVE = 1 << 2,
	RP_ROLE_ROOT = 1 << 3,
	RP_ROLE_NEEDS_ROOT = 1 << 4,
	RP_ROLE_NEEDS_ALL = 1 << 5,
	RP_ROLE_SOURCE = 1 << 6, /* as in struct rp_message_end */
	RP_ROLE_SINK = 1 << 7
};

enum { RP_CHANNELS = 32 };

struct rp_event {
	int64_t time, length; /* of a sample, its weight */
	uint64_t key;         /* a hash that the calls of one message or collective share */
	uint32_t thread, path;
	union {
		float bytes;    /* of a send */
		uint32_t comm;  /* of a collective: its number */
		int32_t sender; /* of a posted receive, or -1 */
	};
	uint8_t kind, traits, role;
	uint8_t channel; /* a hash of the receiver, communicator and tag */
};

struct rp_traced_thread {
	int32_t rank;
	struct rp_time_range all, mpi; /* of its events, and of its MPI calls */
	struct rp_time_range inner;    /* from the end of MPI_Init to the start of MPI_Finalize */
	double mpi_time;
	bool sampled;

	/* These are set once all is read. Each rank has one main thread: the longest in MPI. */
	bool is_main, is_idle;
	struct rp_time_range life;
};

static inline double
rp_useful_time(const struct rp_traced_thread *thread)
{
	return (double)(thread->life.end - thread->life.start) - thread->mpi_time;
}

struct rp_traced_rank {
	int32_t rank;
	int64_t snap;
	struct rp_time_range life; /* from its proc record, or empty */
	bool unfinished, finalized;
	uint64_t node;
	struct rp_traced_thread *main_thread; /* or NULL */
};

struct rp_trace_events {
	struct rp_extsort *events;
	RP_ARRAY(struct rp_traced_thread) threads;
	struct rp_table *ranks;     /* from an int32_t to a struct rp_traced_rank */
	RP_ARRAY(uint32_t) members; /* how many ranks have collectives on each communicator */
	struct rp_time_range run;
	uint64_t mpi_calls;
	double sample_period;
	bool can_be_replayed, on_many_nodes;
	bool clocks_disagree; /* a rank starts after another has finalized, or the run lasts
	                         centuries */
};

/*
 * Reads IN with its times mapped by CLOCKS, unless that is NULL. Fills the paths, the traffic and
 * the gaps about ranks in WAITS. On failure, prints an error and returns false.
 */
bool rp_trace_events_read(struct rp_trace_events *trace, struct rp_waits *waits,
                          struct rp_reader *in, const struct rp_waits_options *options,
                          const rp_clock_maps *clocks, int threads);
void rp_trace_events_free(struct rp_trace_events *trace);

#endif
