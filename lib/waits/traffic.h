/* Who sends how much to whom, from the sends of a trace or from traffic records. */
#ifndef WAITS_TRAFFIC_H
#define WAITS_TRAFFIC_H

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/hashtable.h"

/* The receiver of what a rank sent after the probe's table of peers was full. */
enum { RP_OTHER_PEERS = -1 };

/* Class 0 is empty messages. Class N is those of up to 2^(N-1) bytes that fit no lower class. */
enum { RP_SIZE_CLASSES = 65 };

struct rp_traffic_amount {
	rp_sum bytes, messages;
};

struct rp_traffic_pair {
	int32_t sender, receiver;
	struct rp_traffic_amount sent;
};

struct rp_traffic {
	RP_ARRAY(struct rp_traffic_pair) pairs; /* by sender, then receiver */
	struct rp_traffic_amount total, by_size[RP_SIZE_CLASSES];
};

/* The share of all bytes that PART has, or of all messages if those are empty. */
static inline double
rp_traffic_share(const struct rp_traffic *traffic, struct rp_traffic_amount part)
{
	return traffic->total.bytes
	           ? (double)part.bytes / (double)traffic->total.bytes
	           : (double)part.messages / (double)RP_MAX(traffic->total.messages, 1);
}

/* Each worker counts in a table of its own. */
struct rp_table *rp_traffic_counts_create(void);
void rp_traffic_add_send(struct rp_table *counts, int32_t sender, int32_t receiver, int64_t bytes);

/* Adds a traffic record, or rejects it. */
void rp_traffic_add_record(struct rp_table *counts, const struct rp_record *rec);

/* Adds MORE to COUNTS, and destroys it. */
void rp_traffic_counts_merge(struct rp_table *counts, struct rp_table *more);

/* Fills TRAFFIC and destroys COUNTS. A rank's traffic records count only if it has no sends. */
void rp_traffic_finish(struct rp_traffic *traffic, struct rp_table *counts);

enum { RP_PATTERN_DISTANCES = 6 };

struct rp_traffic_pattern {
	int64_t senders, least_peers, most_peers;

	int32_t hub; /* the rank that sends and receives most */
	double hub_share;
	int32_t distances[RP_PATTERN_DISTANCES]; /* the commonest between two ranks, ascending */
	size_t distance_count;
	double distance_share;
};

struct rp_traffic_pattern rp_traffic_pattern(const struct rp_traffic *traffic);

/* Stores up to MOST pairs in HEAVIEST, most bytes first, and returns how many. */
size_t rp_traffic_heaviest(const struct rp_traffic *traffic, struct rp_traffic_pair *heaviest,
                           size_t most);

#endif
