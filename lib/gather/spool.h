/* Stores several inputs one after another in a temporary file, and then merges them. */
#ifndef GATHER_SPOOL_H
#define GATHER_SPOOL_H

#include "gather/chunk.h"

struct rp_spool;

/* Never NULL: a spool that cannot keep anything fails in rp_spool_merge. */
struct rp_spool *rp_spool_create(void);
void rp_spool_destroy(struct rp_spool *spool);

struct rp_sink rp_spool_sink(struct rp_spool *spool);

/* Hands all to SINK in ORDER, which is as for rp_stream_merge_create. On failure, prints an error.
 */
bool rp_spool_merge(struct rp_spool *spool, int order, struct rp_sink sink);

#endif
