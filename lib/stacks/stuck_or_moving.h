/* Telling ranks that are stuck from those that move, by repeated stacks of one thread. */
#ifndef STACKS_STUCK_OR_MOVING_H
#define STACKS_STUCK_OR_MOVING_H

#include "job/merged_records.h"

/*
 * Fills MOVING with the ranks whose STACKS differ, not counting what happens inside an MPI call,
 * and STUCK with the others that have more than one. Returns the number of snapshots.
 */
size_t rp_find_motion(struct rp_merged_record_list stacks, struct rp_rankset *stuck,
                      struct rp_rankset *moving);

/*
 * The part of PATH that is compared: the frames above MPI, and the call's name. Borrows from TIDY.
 */
struct rp_str rp_stack_position(struct rp_buf *tidy, struct rp_str path);

#endif
