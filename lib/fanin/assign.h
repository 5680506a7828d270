/* Which rank reads which file. */
#ifndef FANIN_ASSIGN_H
#define FANIN_ASSIGN_H

#include "fanin/roster.h"
#include "fanin/task.h"
#include "fanin/world.h"

struct rp_assignment {
	char *path;
	int32_t rank;   /* what %r matched, or -1 */
	int32_t input;  /* its number among all files */
	bool is_of_run; /* it came from %r or a directory, so no rank of the job should be absent */
};

typedef RP_ARRAY(struct rp_assignment) rp_hand;

/*
 * Fills HAND, by ascending input, so that each file that matches a pattern on any rank goes to one
 * rank that can see it; and fills the root's ROSTER. All ranks call this. Fails on a rank that
 * could not look, and at the root if a pattern matches nothing.
 */
bool rp_assign_files(struct rp_world world, const struct rp_gather_options *options, rp_hand *hand,
                     struct rp_roster *roster);

void rp_hand_free(rp_hand *hand);

#endif
