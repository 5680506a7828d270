/* A rank's own inputs, read one after another into one stream. */
#ifndef GATHER_LOCAL_INPUTS_H
#define GATHER_LOCAL_INPUTS_H

#include "gather/assign_files.h"

/* Both add the status of their inputs to SUBTREE. */
void rp_gather_files(struct rp_gather_task *task, const struct rp_file_assignment *assignment,
                     struct rp_sink sink, struct rp_subtree_status *subtree);
void rp_gather_command(struct rp_gather_task *task, int rank, struct rp_sink sink,
                       struct rp_subtree_status *subtree);

#endif
