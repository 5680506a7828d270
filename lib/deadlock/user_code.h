/* Finds the innermost frame of the user's own code in a call path, and the call that it makes. */
#ifndef DEADLOCK_USER_CODE_H
#define DEADLOCK_USER_CODE_H

#include <rankpipe/path.h>

struct rp_table;

/* The text is escaped, and any of it may be empty. */
struct rp_location {
	struct rp_str path;   /* tidied, and cut after the outermost MPI call */
	struct rp_frame user; /* with a source line, if any frame of the user's has one */
	struct rp_str entry;  /* the library function that it calls, unless that is MPI's */
	struct rp_str call;   /* the MPI call, like "Allreduce" */
	bool communicates;    /* it is in MPI or in torch.distributed */
};

/* Equal paths give the same pointer, which lives as long as LOCATIONS. NULL for an empty PATH. */
const struct rp_location *rp_locate(struct rp_table *locations, struct rp_str path);

/* Whether the place of the MPI call itself is not the user's line. WHERE may be NULL. */
static inline bool
rp_is_behind_library(const struct rp_location *where)
{
	return where && where->entry.n;
}

/*
 * If both have the same line of the user's, as in a helper function, the frame above it in which
 * WHERE first differs from OTHER. Otherwise its name is empty. Either may be NULL.
 */
struct rp_frame rp_differing_caller(const struct rp_location *where,
                                    const struct rp_location *other);

/* Whether the C library calls exit, with none of the program's frames on the stack. */
static inline bool
rp_is_return_from_main(const struct rp_location *where)
{
	return !where->user.name.n && !where->call.n && rp_str_is(where->entry, "exit");
}

#endif
