/* Why a job is stuck. See deadlock-report(1). */
#ifndef DEADLOCK_VERDICT_H
#define DEADLOCK_VERDICT_H

#include "deadlock/mpi_state.h"

enum rp_verdict_kind { RP_NO_FINDING, RP_STALLED, RP_DEADLOCK, RP_MISMATCH };

/* Ranks that do the same thing. Its key in its table says what, in words safe for a terminal. */
struct rp_finding {
	struct rp_rankset ranks;
	struct rp_rankset awaited; /* whom they wait for */
	bool is_culprit;
};

struct rp_verdict {
	enum rp_verdict_kind kind;
	struct rp_rankset culprits, without_data;
	bool has_cycle;

	/* Tables of findings. */
	struct rp_table *mismatches; /* the sides of each disagreement */
	struct rp_table *waits;      /* the ranks that wait, and those that keep them waiting */
	struct rp_table *near_misses;
};

void rp_judge(struct rp_verdict *verdict, const struct rp_mpi_state *state);
void rp_verdict_free(struct rp_verdict *verdict);

/* "none", "stalled", "deadlock" or "mismatch". */
extern const char *const rp_verdict_names[];

/* What the verdict means, as a clause. */
const char *rp_verdict_meaning(const struct rp_verdict *verdict);

/* The findings of a table, culprits first and then by rank. The caller frees the array. */
struct rp_finding **rp_findings_sorted(const struct rp_table *findings);

/* Adds RANKS to the finding that WORDS describe, and empties those. */
struct rp_finding *rp_note_finding(struct rp_table *findings, struct rp_buf *words,
                                   const struct rp_rankset *ranks, bool is_culprit);

/* The two halves of judging. Each adds to the verdict only where it finds something. */
void rp_find_mismatches(struct rp_verdict *verdict, const struct rp_mpi_state *state);
void rp_find_waits(struct rp_verdict *verdict, const struct rp_mpi_state *state);

/* Adds " on COMM at SITE". */
void rp_show_where(struct rp_buf *out, const struct rp_mpi_op *fact);

#endif
