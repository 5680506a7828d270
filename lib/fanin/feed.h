/* A rank's own records, read and checked on a thread of their own and handed over in chunks. */
#ifndef FANIN_FEED_H
#define FANIN_FEED_H

#include <rankpipe/reader.h>

#include "record/operands.h"

struct rp_feed;

/* Both use INTAKE, and count in it, until the feed is destroyed. */
struct rp_feed *rp_feed_files(struct rp_intake *intake, const rp_files *files);
struct rp_feed *rp_feed_command(struct rp_intake *intake, char *const *argv, int rank);

/* Swaps CHUNK for the next whole lines, if there are any. */
bool rp_feed_take(struct rp_feed *feed, struct rp_buf *chunk);

/* Waits up to NS for lines or the end. */
void rp_feed_await(struct rp_feed *feed, int64_t ns);

/* Whether all lines have been taken. */
bool rp_feed_ended(struct rp_feed *feed);

/* For a feed that has ended. Adds the ranks whose records are not all there to LOST. */
void rp_feed_destroy(struct rp_feed *feed, struct rp_rankset *lost);

#endif
