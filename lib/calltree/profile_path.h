/* From a thread's stack to the path that a profile shows. See "Sampled runs" in rankpipe(5). */
#ifndef CALLTREE_PROFILE_PATH_H
#define CALLTREE_PROFILE_PATH_H

#include <rankpipe/path.h>

/* Where a stack ends, if not in the user's code. */
enum rp_path_end {
	RP_ENDS_IN_FUNCTION,
	RP_ENDS_IN_BARRIER, /* of OpenMP */
	RP_ENDS_IN_CRITICAL,
	RP_ENDS_IN_MPI,
};

enum rp_path_option {
	RP_PATH_IS_CUT = 1,       /* it lacks outer frames, so it starts with RP_UNKNOWN_CALLERS */
	RP_PATH_MPI_MEASURED = 2, /* so an MPI call in the stack is only a library's function */
	RP_PATH_OF_CALLERS = 4,   /* it ends with the user's last function */
	RP_PATH_KEEPS_PMPI = 8,   /* an MPI call is named as in the stack, not as by the probe */
};

struct rp_path_facts {
	enum rp_path_end end;
	bool has_user_code;
	bool is_mpi_thread;   /* one that MPI started for itself */
	bool is_worker;       /* one that OpenMP started */
	bool may_be_idle;     /* idle if it waits and is not the main thread */
	size_t parallel_part; /* where the function of an OpenMP parallel region starts, plus 1 */
};

/*
 * Replaces the contents of OUT with the path for STACK, without start-up code, the internals of
 * system libraries and deep recursion. In STACK, the place of a frame of system code must be its
 * module. OPTIONS are rp_path_option bits.
 */
struct rp_path_facts rp_profile_path(struct rp_buf *out, struct rp_str stack, unsigned options);

/* Drops the last frames of PATH whose only job is to begin a region or a kernel. */
void rp_path_drop_region_helpers(struct rp_buf *path);

#endif
