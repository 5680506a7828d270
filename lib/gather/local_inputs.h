/* A rank's own inputs, read one after another into one stream. */
#ifndef GATHER_LOCAL_INPUTS_H
#define GATHER_LOCAL_INPUTS_H

#include "gather/assign_files.h"

/* Each adds what became of its inputs to ACCOUNT. */
void rp_feed_files(struct rp_task *task, const struct rp_hand *hand, struct rp_sink sink,
                   struct rp_account *account);
void rp_feed_command(struct rp_task *task, int rank, struct rp_sink sink,
                     struct rp_account *account);

#endif
