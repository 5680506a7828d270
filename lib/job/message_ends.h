/*
 * Pairing sends with their receives, and the calls of one collective with each other, in bounded
 * memory and whatever the order of the input. See "Messages and collectives" in rankpipe(5).
 *
 *	while (rp_read(in, &rec)) {
 *		rp_message_ends_of(&rec, thread, &ends);
 *		rp_matcher_add(matcher, &ends);
 *	}
 *	rp_matcher_visit(matcher, &(struct rp_match_visitor){.message = draw_arrow});
 */
#ifndef JOB_MESSAGE_ENDS_H
#define JOB_MESSAGE_ENDS_H

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "record/attrs.h"
#include "record/mpi_calls.h"

/* A span's part in one message or collective. */
struct rp_message_end {
	int64_t start, end; /* of the span */
	int64_t bytes;      /* or -1 */
	uint64_t comm;      /* a hash of its key */
	int64_t number;     /* of the message, or the collective's seq */
	int32_t rank, peer; /* the second is -1 in a collective */
	int32_t tag;        /* of a collective: its row in rp_mpi_calls */
	uint32_t owner;     /* the caller's, to find the span's thread again */
	uint32_t hash;      /* the matcher's */

	/* A sink cannot end before its source begins. A send is a source, and a receive a sink. */
	bool is_source, is_sink;
	bool orders; /* false if MPI does not guarantee that for this collective */
	bool is_root;
};

typedef RP_ARRAY(struct rp_message_end) rp_message_ends;

/*
 * Appends the message ends of REC, if it is a span of a single rank. Collectives that imply no
 * order, like MPI_Ibarrier, have none. On a malformed attr, rejects REC (see rp_reject) and returns
 * false. Workers may call this at the same time, each with its own array.
 */
bool rp_message_ends_of(const struct rp_record *rec, uint32_t owner, rp_message_ends *ends);

/* The same for a span of CALL with decoded ATTRS. Also includes collectives that imply no order. */
bool rp_message_ends_of_call(const struct rp_record *rec, const struct rp_attrs *attrs,
                             const struct rp_mpi_call *call, uint32_t owner, rp_message_ends *ends);

struct rp_matcher;

/* Keeps about MEMORY bytes, and the rest in TMPDIR. */
struct rp_matcher *rp_matcher_create(size_t memory);
void rp_matcher_destroy(struct rp_matcher *matcher);

enum { RP_USUAL_MATCHER_MEMORY = 24 << 20 };

/* Takes the ENDS and empties the array. Not thread-safe. Prints an error if TMPDIR fails. */
bool rp_matcher_add(struct rp_matcher *matcher, rp_message_ends *ends);

/* Either function may be NULL. What they are given lasts until they return. */
struct rp_match_visitor {
	/* One of the two is NULL if the input lacks it. */
	void (*message)(void *context, const struct rp_message_end *send,
	                const struct rp_message_end *receive);

	/* The calls are in order of rank. */
	void (*collective)(void *context, const struct rp_message_end *calls, size_t count);
	void *context;
};

/*
 * Visits each message and collective, in an arbitrary order that depends only on what was added.
 * May be repeated; nothing may be added afterwards. Prints an error if TMPDIR fails.
 */
bool rp_matcher_visit(struct rp_matcher *matcher, const struct rp_match_visitor *visitor);

#endif
