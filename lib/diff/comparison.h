/* The result of comparing runs: what each path cost before and after, and its verdict. */
#ifndef DIFF_COMPARISON_H
#define DIFF_COMPARISON_H

#include "diff/repeated_runs.h"
#include "diff/thresholds.h"

/* In the order of a report's rows. */
enum rp_blame {
	RP_CAUSE, /* work within its limits that others wait for */
	RP_WORSE,
	RP_WAITING, /* an MPI call that is worse because of work elsewhere */
	RP_UNCERTAIN,
	RP_BETTER,
	RP_UNBLAMED,
	RP_IGNORED,
	RP_BLAMES
};

enum rp_presence { RP_IN_BOTH, RP_APPEARED, RP_VANISHED, RP_PRESENCES };

struct rp_change {
	uint32_t node;
	struct rp_before_after total, own;
	bool lacks_own, has_children, in_mpi;
	enum rp_presence presence;

	enum rp_blame blame;
	enum rp_measure figure; /* what its row shows */
	struct rp_before_after shown;
	double p;     /* 0 if not tested */
	bool follows; /* it is an MPI call that slower work may account for */
};

struct rp_comparison {
	const struct rp_runs *runs;
	struct rp_limit usual;
	const char *limits_file; /* or NULL */
	double alpha;            /* the chance of any false alarm that is accepted */

	struct rp_before_after length; /* of the run */
	size_t tests;                  /* what alpha is divided by */
	bool tested;
	size_t runs_needed; /* on each side, for that */

	struct rp_change *changes; /* by node */
	struct rp_step *steps;     /* all nodes in order */
	RP_ARRAY(const struct rp_change *) rows, ignored;
	size_t regressions; /* rows that are worse or waiting */
};

static inline double
rp_growth(struct rp_before_after values)
{
	return values.now - values.was;
}

#endif
