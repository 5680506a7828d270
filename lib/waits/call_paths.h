/* The call paths to which the wait report charges time, and what their MPI calls can do. */
#ifndef WAITS_CALL_PATHS_H
#define WAITS_CALL_PATHS_H

#include <rankpipe/tree.h>

#include "record/mpi_calls.h"

enum rp_call_trait {
	RP_CALL_MPI = 1 << 0,
	RP_CALL_BLOCKS = 1 << 1,    /* it may wait for another rank */
	RP_CALL_COMPLETES = 1 << 2, /* it waits for requests, or tests them */
	RP_CALL_LOOKS = 1 << 3,     /* a test or probe, after which the rank may go on waiting */
	RP_CALL_POLLS = 1 << 4,     /* it returns at once */
	RP_CALL_POSTS_RECEIVE = 1 << 5,
	RP_CALL_INIT = 1 << 6,
	RP_CALL_FINALIZE = 1 << 7
};

struct rp_call_path {
	uint32_t node;
	uint8_t traits;
	const struct rp_mpi_call *call; /* or NULL */
};

/* The traits of the call that a frame's TEXT names, with no node. */
struct rp_call_path rp_call_of_frame(struct rp_str text);

/* Adds PATH to TREE, without the frames of system libraries at its end. */
struct rp_call_path rp_call_path_add(struct rp_tree *tree, struct rp_str path);

/* The node for time outside all spans that is followed by the span NEXT, or by the rank's end. */
uint32_t rp_call_path_before(struct rp_tree *tree, uint32_t next);

/* Whether a frame's TEXT is that of a function without a symbol. */
bool rp_frame_is_unnamed(struct rp_str text);

/* The nearest caller of NODE that has a name, or RP_ROOT. */
uint32_t rp_named_caller(const struct rp_tree *tree, uint32_t node);

#endif
