/* The wait report's findings in English. Each function adds to OUT, safe for a terminal. */
#ifndef WAITS_WAIT_SENTENCES_H
#define WAITS_WAIT_SENTENCES_H

#include "waits/waits.h"

/* "Load balance", and "late senders". */
extern const char *const rp_efficiency_names[RP_EFFICIENCIES];
extern const char *const rp_wait_kind_names[RP_WAIT_KINDS];

/* What an efficiency that is not NAN means for this run. */
void rp_add_efficiency_sentence(struct rp_buf *out, const struct rp_waits *waits,
                                enum rp_efficiency which);

/* "PairLJ::compute", or "MPI_Send at halo.c:7". */
void rp_add_short_frame(struct rp_buf *out, struct rp_str text);

/* "chemistry on rank 2", for a cause or a part of the critical path. */
void rp_add_cause_name(struct rp_buf *out, const struct rp_waits *waits,
                       const struct rp_wait_cause *cause);

/* "chemistry on rank 2 made the others wait 3.6 s, 54% of all time". */
void rp_add_cause_sentence(struct rp_buf *out, const struct rp_waits *waits,
                           const struct rp_wait_cause *cause);

/* How much shorter the run would be without the cause; or nothing, if that is not known. */
void rp_add_saving_sentence(struct rp_buf *out, const struct rp_waits *waits,
                            const struct rp_wait_cause *cause);

/* For a trace without causes: why none is named. */
void rp_add_no_cause_sentence(struct rp_buf *out, const struct rp_waits *waits);

/* The waiting of ranks that have almost no work; or nothing, if there is none. */
void rp_add_idle_sentence(struct rp_buf *out, const struct rp_waits *waits);

/* What is left out; or nothing, if the gap has no ranks. */
void rp_add_gap_sentence(struct rp_buf *out, const struct rp_waits *waits, enum rp_waits_gap gap);

/* Why there is no result. */
void rp_add_problem_sentence(struct rp_buf *out, const struct rp_waits *waits);

void rp_add_pattern_sentence(struct rp_buf *out, const struct rp_waits *waits);

/* "3.61 s" and "1.5 MB". */
void rp_add_wait_time(struct rp_buf *out, double ns);
void rp_add_traffic_bytes(struct rp_buf *out, double bytes);

#endif
