/* Which rank reads which file. */
#ifndef FANIN_ASSIGN_H
#define FANIN_ASSIGN_H

#include "fanin/gather.h"
#include "record/operands.h"

/*
 * Fills MINE so that each file that matches a pattern on any rank goes to one rank that can see
 * it. All ranks call this. Fails on a rank that could not look, and at the root if nothing matches.
 */
bool rp_assign_files(struct rp_world world, struct rp_operands patterns, rp_files *mine);

#endif
