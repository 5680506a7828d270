/* Who makes the others wait: efficiency, causes and the critical path. See wait-report(1). */
#ifndef WAITS_WAITS_H
#define WAITS_WAITS_H

#include <rankpipe/reader.h>
#include <rankpipe/tree.h>

#include "waits/traffic.h"

/* All times here are nanoseconds. Waiting is summed over ranks. */

/* The frames that the analysis adds: the start of a name for time between spans, and two paths. */
#define RP_CODE_BEFORE "code before "
#define RP_NO_KNOWN_CAUSE "<no known cause>"
#define RP_IDLE_RANKS "<idle ranks>"

enum rp_efficiency {
	RP_PARALLEL_EFFICIENCY,
	RP_LOAD_BALANCE,
	RP_COMMUNICATION_EFFICIENCY,
	RP_SERIALISATION_EFFICIENCY,
	RP_TRANSFER_EFFICIENCY,
	RP_EFFICIENCIES
};

enum rp_wait_kind {
	RP_LATE_SENDER,
	RP_LATE_RECEIVER,
	RP_LATE_MEMBER, /* of a collective */
	RP_LATE_ROOT,
	RP_LATE_FINALIZE,
	RP_PARTNER_UNKNOWN, /* a call that can block, but the trace does not say for whom */
	RP_WAIT_KINDS
};

/* An amount of time for one call path on one rank, children excluded. */
struct rp_wait_cost {
	int32_t rank;
	uint32_t path;
	double time;
};

typedef RP_ARRAY(struct rp_wait_cost) rp_wait_costs;

/* A call path on some ranks, with those of its callees that are too small to stand alone. */
struct rp_wait_cause {
	uint32_t path;
	struct rp_rankset ranks;
	double time;
	bool is_in_callees;     /* most of the time is */
	bool has_other_callers; /* smaller paths that end in the same function count too */

	/* How much shorter the run would be. Both are NAN for all but the largest causes. */
	double saved_if_removed, saved_if_spread;
};

typedef RP_ARRAY(struct rp_wait_cause) rp_wait_causes;

struct rp_critical_segment {
	int32_t rank;
	int64_t start, end;
};

struct rp_waited_message {
	int32_t sender, receiver;
	int64_t sent, received; /* when the sending call began, and the receiving call ended */
	int64_t bytes, waited;
};

/* Why there is no result. */
enum rp_waits_problem {
	RP_WAITS_FINE,
	RP_WAITS_FAILED, /* an error has been printed */
	RP_WAITS_NO_MPI,
	RP_WAITS_REDUCED,
	RP_WAITS_CLOCKS_CONFLICT,
	RP_WAITS_CLOCKS_UNLINKED
};

/* What the result does not cover. */
enum rp_waits_gap {
	RP_MISSING_RANKS,
	RP_UNTRACED_RANKS,
	RP_UNFINISHED_RANKS,
	RP_DROPPING_RANKS, /* the probe had no room for all their events */
	RP_THREADED_RANKS, /* several threads call MPI, and only the busiest counts */
	RP_UNCHECKED_CLOCKS,
	RP_UNRECEIVED_SENDS,
	RP_UNSENT_RECEIVES,
	RP_PARTIAL_COLLECTIVES,
	RP_WAITS_GAPS
};

struct rp_waits {
	enum rp_waits_problem problem;
	struct rp_tree *paths;
	struct rp_rankset seen;    /* the ranks that have records */
	int64_t size;              /* of the job, or 0 */
	bool used_mpi, used_sends; /* the second is only known from a profile */
	int64_t ranks, run_time;
	double mean_useful, max_useful; /* a rank's time outside MPI */
	int32_t busiest_rank;
	double efficiency[RP_EFFICIENCIES]; /* from 0 to 1, or NAN */
	struct rp_traffic traffic;
	struct {
		struct rp_rankset ranks;
		uint64_t count; /* of messages or calls */
	} gaps[RP_WAITS_GAPS];

	/* The rest needs a trace. */
	bool traced;
	bool aligned; /* the clocks disagreed; segments and messages still have the input's times */
	int64_t clock_error;
	double threshold; /* the one that was used */
	double waiting, waiting_by_kind[RP_WAIT_KINDS];
	struct rp_rankset idle_ranks; /* a few that have almost no work, like a master */
	double in_small_causes, unexplained,
	    of_idle_ranks;                     /* these and the causes add up to the waiting */
	rp_wait_causes causes, critical_parts; /* largest first */
	rp_wait_costs wait, caused, critical;  /* by rank and path */
	RP_ARRAY(struct rp_critical_segment) segments; /* in order of time; about 20,000 at most */
	RP_ARRAY(struct rp_waited_message) messages;   /* longest wait first */
};

struct rp_waits_options {
	int places;       /* enum rp_places */
	double threshold; /* the smallest cause, in percent of all ranks' time; or negative */
	size_t messages;  /* how many to keep */
	bool traffic_only;
};

#define RP_USUAL_WAITS_OPTIONS                                                                     \
	{                                                                                          \
		.places = RP_PLACES_MPI, .threshold = -1                                           \
	}

/* Reads IN, perhaps more than once: call rp_reader_expect_rewind first. Never NULL. */
struct rp_waits *rp_waits_analyse(struct rp_reader *in, struct rp_intake *intake,
                                  const struct rp_waits_options *options);
void rp_waits_destroy(struct rp_waits *waits);

/* The share of all ranks' time that TIME is. */
static inline double
rp_waits_share(const struct rp_waits *waits, double time)
{
	return waits->run_time ? time / (double)waits->run_time / (double)waits->ranks : 0;
}

#endif
