/* What the names in a stack mean: aliases, MPI calls, start-up code and idle loops. */
#ifndef CALLTREE_FRAME_NAMES_H
#define CALLTREE_FRAME_NAMES_H

#include <rankpipe/path.h>

/* Whether NAME is an MPI call, in any language's spelling. If so, adds it like "Recv" to OUT. */
bool rp_name_mpi_call(struct rp_buf *out, struct rp_str name);

/*
 * Adds a function's name in the same form whichever tool printed it: no symbol version, clone
 * suffix, parameter list or libc-internal prefix; "module::routine" for Fortran; "PMPI_Recv" for
 * MPI.
 */
void rp_name_tidy(struct rp_buf *out, struct rp_str name);

/* Whether FRAME, of a tidied path, is an MPI call. */
bool rp_frame_is_mpi(struct rp_frame frame);

/*
 * Replaces the contents of OUT with PATH, without start-up frames, with tidy names, and with one
 * frame for an MPI call and its bindings.
 */
void rp_stack_tidy(struct rp_buf *out, struct rp_str path);

/* In a tidied path, the caller of the MPI_Finalize that follows a Python script. */
#define RP_END_OF_SCRIPT "<end of script>"

/* Whether the tidied PATH is that of a helper thread that waits for work inside a runtime. */
bool rp_stack_is_idle(struct rp_str path);

/* PATH up to its outermost MPI frame, which is stored in *CALL; or all of it. */
struct rp_str rp_stack_above_mpi(struct rp_str path, struct rp_str *call);

#endif
