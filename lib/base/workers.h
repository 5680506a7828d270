/*
 * State of each worker of a parallel pass, made when the worker first asks for it:
 *
 *	RP_WORKERS(struct counts) workers = {0};
 *
 *	RP_WORKER(workers, index)->lines++;          in each worker
 *	RP_EACH_WORKER (counts, workers)             afterwards
 *		sum += counts->lines;
 *	RP_WORKERS_FREE(workers);
 */
#ifndef BASE_WORKERS_H
#define BASE_WORKERS_H

#include "base/alloc.h"
#include "base/parallel.h"

#define RP_WORKERS(type)                                                                           \
	struct {                                                                                   \
		type *v[RP_MAX_THREADS];                                                           \
	}

/* Starts zeroed. The padding keeps two workers out of one cache line. */
#define RP_WORKER(workers, index)                                                                  \
	((workers).v[index] ? (workers).v[index]                                                   \
	                    : ((workers).v[index] = rp_alloc(1, sizeof(**(workers).v) + 64)))

/* NOLINTBEGIN(bugprone-macro-parentheses): STATE is declared here. */
#define RP_EACH_WORKER(state, workers)                                                             \
	for (__typeof__(**(workers).v) *const *at_ = (workers).v, *state = NULL;                   \
	     at_ < (workers).v + RP_MAX_THREADS; at_++)                                            \
		if ((state = *at_))
/* NOLINTEND(bugprone-macro-parentheses) */

#define RP_WORKERS_FREE(workers)                                                                   \
	for (int i_ = 0; i_ < RP_MAX_THREADS; (workers).v[i_++] = NULL)                            \
		if ((workers).v[i_])                                                               \
	free((workers).v[i_])

#endif
