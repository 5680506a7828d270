/* The operations behind request handles, and others that outlast a call. */
#ifndef WRAPPERS_REQUESTS_H
#define WRAPPERS_REQUESTS_H

#include "probe/current_call.h"

struct rp_request {
	struct rp_map_op op;
	_Atomic uint64_t binding;             /* its handle, and whether the program holds that */
	const struct rp_signature *signature; /* with --strict */

	/* Of a receive that waits for its number: its place among all that were posted. */
	uint64_t posts;
	rp_ref earlier, later;
	bool is_queued;
};

static inline struct rp_request *
rp_request_at(rp_ref ref)
{
	return ref ? rp_probe_at(ref) : NULL;
}

/* An inactive operation without a handle, or NULL. The caller of these two holds rp_mpi_lock. */
struct rp_request *rp_request_take(void);
void rp_request_give_back(struct rp_request *request);

/*
 * Records what CALL has posted or prepared under the handle that it returned. Returns NULL if there
 * is no room, or if the handle shows that the operation is complete.
 */
struct rp_request *rp_request_add(const struct rp_call *call, enum rp_map_op_kind kind,
                                  struct rp_map_comm *comm, struct rp_map_message message);

/* The operation that the program holds as HANDLE, or NULL. */
struct rp_request *rp_request_find(rp_word handle);

/* The one that had HANDLE until MPI took that back, or NULL. The caller holds rp_mpi_lock. */
struct rp_request *rp_request_find_released(rp_word handle);

/* Notes that MPI has taken the handle back. */
void rp_request_release(struct rp_request *request);

/* Notes that HANDLE now stands for something that was not seen. */
void rp_request_forget(rp_word handle);

/* Records a misuse of MPI by CALL, under rp_mpi_lock. Returns NULL once there are enough. */
struct rp_map_op *rp_note_misuse(const struct rp_call *call, enum rp_map_op_kind kind,
                                 const struct rp_map_comm *comm, struct rp_map_message message);

#endif
