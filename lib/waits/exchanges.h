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
	uint32_t send_path;  /* of a blocking send that ended before its receive began... */
	int64_t send_length; /* ...and its time that is not known to be waiting */
	uint8_t roles;       /* of all that have entered; 0 if it is free */
	bool is_request;     /* the send is not blocking */
};

struct rp_exchanges {
	RP_ARRAY(struct rp_exchange) all; /* the first is not used */
	uint32_t *buckets, mask, free, count, limit;
	void (*unmatched)(void *context, const struct rp_exchange *exchange);
	void *context;
};

/* UNMATCHED is called for each exchange that never gets all its members. */
void rp_exchanges_start(struct rp_exchanges *exchanges, size_t threads,
                        void (*unmatched)(void *context, const struct rp_exchange *exchange),
                        void *context);

/* Counts what is left as unmatched, and frees all. */
void rp_exchanges_finish(struct rp_exchanges *exchanges);

/*
 * The number of the exchange with KEY, added with no roles if need be. If too many are incomplete,
 * the older half is given up and counted as unmatched.
 */
uint32_t rp_exchanges_put(struct rp_exchanges *exchanges, uint64_t key);

/* Removes the exchange if all its members have entered and it has no users. */
void rp_exchanges_settle(struct rp_exchanges *exchanges, uint32_t number);

#endif
