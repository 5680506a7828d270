/*
 * Numbers the messages between two ranks so that both sides agree: sends as they start, and
 * receives in the order in which MPI matches them.
 */
#ifndef WRAPPERS_MESSAGE_NUMBERS_H
#define WRAPPERS_MESSAGE_NUMBERS_H

#include "wrappers/requests.h"

/* A count that rises with each non-blocking receive that is posted on COMM, which may be NULL. */
uint64_t rp_posts_so_far(const struct rp_map_comm *comm);

/* The number of a send, or 0 if there is no memory. */
uint64_t rp_number_send(const struct rp_map_comm *comm, struct rp_map_message message);

/* Takes back the number of a send that failed, if that is the last. */
void rp_unnumber_send(const struct rp_map_comm *comm, struct rp_map_message message,
                      uint64_t number);

/* Notes that a non-blocking receive has been posted. */
void rp_number_posted(struct rp_request *receive);

/* Notes that it will get no message. */
void rp_number_withdrawn(struct rp_request *receive);

struct rp_receipt {
	const struct rp_map_comm *comm;
	struct rp_map_message message;
	struct rp_request *request; /* or NULL for a blocking receive */
	uint64_t posts_before;      /* rp_posts_so_far when it began */
	bool unlisted;              /* it took a message, but is not to be in the trace */
};

/*
 * The number of a receive that the program has completed, or 0. Adds it to the thread's span: as
 * *MARK if that is given and the number is certain, or else as one more message.
 */
uint64_t rp_number_receive(struct rp_map_thread *thread, const struct rp_receipt *receipt,
                           struct rp_map_mark *mark);

#endif
