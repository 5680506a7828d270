/* The words for verdicts and findings that all their printers share. */
#ifndef DEADLOCK_SENTENCES_H
#define DEADLOCK_SENTENCES_H

#include "deadlock/findings.h"

/* "none", "stalled" and so on; the same as a heading; and what it means, as a clause. */
extern const char *const rp_verdict_names[];
const char *rp_verdict_title(const struct rp_verdict *verdict);
const char *rp_verdict_meaning(const struct rp_verdict *verdict);

/* A sentence on what the verdict rests on and how to learn more, or NULL. */
const char *rp_verdict_advice(const struct rp_verdict *verdict);

/* Adds "main at solve.c:12, in VecNorm, in MPI_Allreduce". */
void rp_add_location(struct rp_buf *out, const struct rp_location *where);

/* Adds " on MPI_COMM_WORLD"; for a communicator without a name, also where it was made. */
void rp_add_on_comm(struct rp_buf *out, const struct rp_comm *comm);

/* The thread of STACK, and the one whose mutex it waits for: from 1 as in stack-merge, or -1. */
int64_t rp_thread_shown(const struct rp_mpi_op *stack);
int64_t rp_mutex_holder_shown(const struct rp_mpi_op *stack);

/* Adds the stack of the thread that died, innermost first: about MOST lines, each after INDENT. */
void rp_add_fault_stack(struct rp_buf *out, const struct rp_verdict *verdict, const char *indent,
                        size_t most);

struct rp_sentences {
	struct rp_sentence {
		const struct rp_finding *finding;
		struct rp_str what; /* NUL-terminated, and safe for a terminal */
	} * v;
	size_t n;
	struct rp_arena text;
};

/* Describes a table of findings: culprits first, and then by rank. */
struct rp_sentences rp_describe_findings(const struct rp_table *findings);
void rp_sentences_free(struct rp_sentences *sentences);

#endif
