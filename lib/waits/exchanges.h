/*
 * The messages and collectives that are under way at the current moment of a replay. Since events
 * come in order of time, only these need memory.
 */
#ifndef WAITS_EXCHANGES_H
#define WAITS_EXCHANGES_H

#include "waits/thread_time.h"

struct rp_exchange {
	uint64_t key;
	struct rp_moment_in_chain last; /* the send, or the latest entry to the collective */
	struct rp_moment_in_chain root;
	int64_t first_exit; /* of a call that cannot end before the sources begin */
	uint32_t members, entered;
	uint32_t users; /* the calls and requests that still need it */
	uint32_t next;  /* in its bucket, or among the free ones */
	int32_t first_rank;
	float bytes;
	uint8_t roles;   /* of all that have entered; 0 if it is free */
	bool is_request; /* the send is not blocking */
};

struct rp_exchanges {
	RP_ARRAY(struct rp_exchange) all; /* the first is not used */
	uint32_t *buckets, mask, free, count, limit;
	struct rp_waits *waits; /* gets the gaps */
};

void rp_exchanges_start(struct rp_exchanges *exchanges, struct rp_waits *waits, size_t threads);

/* Counts what is left as unmatched, and frees all. */
void rp_exchanges_finish(struct rp_exchanges *exchanges);

/*
 * The number of the exchange with KEY, added with no roles if need be. If too many are incomplete,
 * the older half is given up and counted as unmatched.
 */
uint32_t rp_exchanges_put(struct rp_exchanges *exchanges, uint64_t key);

/* Counts a call of RANK, with these ROLES, that has no partner. */
void rp_waits_add_unmatched(struct rp_waits *waits, unsigned roles, int32_t rank);

/* Removes the exchange if all its members have entered and it has no users. */
void rp_exchanges_settle(struct rp_exchanges *exchanges, uint32_t number);

#endif
