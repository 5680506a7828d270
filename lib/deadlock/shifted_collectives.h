/* Finds the extra or skipped collective after which the later ones paired up wrongly. */
#ifndef DEADLOCK_SHIFTED_COLLECTIVES_H
#define DEADLOCK_SHIFTED_COLLECTIVES_H

#include "deadlock/findings.h"

/* What is known to have gone wrong on a communicator. Without either, differences are legal. */
struct rp_collective_trouble {
	int64_t mismatch;        /* the number of a collective on which members disagree, or 0 */
	bool is_stuck;           /* some members wait in one for ever, */
	bool waits_for_finished; /* because others have finalized */
};

/* Adds the sides to the verdict's mismatches, and returns whether it found any. */
bool rp_find_shift(struct rp_verdict *verdict, const struct rp_comm *comm,
                   struct rp_collective_trouble trouble);

#endif
