/* For --strict: the type signatures of data, and a count of each that a call site has moved. */
#ifndef WRAPPERS_SIGNATURES_H
#define WRAPPERS_SIGNATURES_H

#include "probe/mpi_abi.h"

struct rp_signature;

/* The sequence of basic types in TYPE. It lasts for ever. NULL if it matches any other. */
const struct rp_signature *rp_signature_of(rp_word type);

/* Whether it has only one basic type. */
bool rp_signature_is_uniform(const struct rp_signature *signature);

/* Whether BYTES of data in the two layouts are known to have different sequences of types. */
bool rp_signatures_differ(const struct rp_signature *a, const struct rp_signature *b,
                          int64_t bytes);

struct rp_typed_use {
	enum rp_map_op_kind kind;
	const struct rp_map_comm *comm;
	struct rp_map_message message;
	const struct rp_signature *signature;
	rp_ref node;
	uint64_t number; /* of the message or collective */
};

/* Counts USE, and returns its rp_map_typed or 0. */
rp_ref rp_count_typed(const struct rp_typed_use *use);

#endif
