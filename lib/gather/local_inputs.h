/* A rank's own inputs, read one after another into one stream. */
#ifndef GATHER_LOCAL_INPUTS_H
#define GATHER_LOCAL_INPUTS_H

#include "gather/assign_files.h"

/* Each adds what became of its inputs to ACCOUNT. */
void rp_feed_files(struct rp_gather_task *task, const struct rp_file_assignment *hand,
                   struct rp_sink sink, struct rp_subtree_status *account);
void rp_feed_command(struct rp_gather_task *task, int rank, struct rp_sink sink,
                     struct rp_subtree_status *account);

#endif
