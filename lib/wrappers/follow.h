/*
 * Each of these makes one kind of MPI call, and records what it starts, waits for and completes.
 * None changes what the call does, unless --sync-sends or --strict asks for that.
 */
#ifndef WRAPPERS_FOLLOW_H
#define WRAPPERS_FOLLOW_H

#include "probe/current_call.h"

typedef void rp_follower(struct rp_call *call);

/* point_to_point.c */
rp_follower rp_follow_send, rp_follow_receive, rp_follow_exchange, rp_follow_buffer;

/* completion.c */
rp_follower rp_follow_start, rp_follow_wait, rp_follow_free, rp_follow_cancel;

/* collectives.c */
rp_follower rp_follow_collective, rp_follow_group, rp_follow_other;

/* windows.c */
rp_follower rp_follow_epoch_begin, rp_follow_epoch_end, rp_follow_lock, rp_follow_access;

/* Notes that a persistent collective, whose record is COMM, is started. Returns its number. */
uint64_t rp_start_collective(struct rp_call *call, struct rp_map_comm *comm, int64_t bytes);

#endif
