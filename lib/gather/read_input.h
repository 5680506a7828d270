/* Reading one file or pipe: its records are checked, given their rank and packed into parcels. */
#ifndef GATHER_READ_INPUT_H
#define GATHER_READ_INPUT_H

#include <stdatomic.h>

#include "gather/chunk.h"
#include "gather/subtree_status.h"
#include "io/source.h"
#include "sort/key.h"

struct rp_input_reader {
	/* Set by the caller; the rest starts zeroed. */
	int32_t input, rank; /* the rank is for records that have none, or -1 */
	int order;           /* that the records must be in, as for rp_join_create */
	bool strict;         /* applies rp_record_check */
	bool takes_census;   /* notes the job's size and ranks in the account */
	bool doubts_tail;    /* leaves a last line that has no newline in TAIL */
	struct rp_sink sink;
	struct rp_intake intake;
	_Atomic int64_t *bytes_read; /* or NULL */
	atomic_bool cancelled;       /* may be set by another thread */

	struct rp_subtree_status account;
	struct rp_buf tail; /* a parcel */
	bool is_framed;

	struct rp_source *source;
	struct rp_buf parcel;
	struct rp_order_watch watch;
	bool may_wait, disordered;
};

/* Takes FD over, and waits for its first lines. Waits end when the eventfd CANCEL is written to. */
void rp_input_reader_open(struct rp_input_reader *pump, int fd, const char *name, int cancel);

/* What those first lines show. */
bool rp_input_reader_is_empty(struct rp_input_reader *pump);
bool rp_input_reader_is_foreign(struct rp_input_reader *pump);

/* Hands over all records, or all bytes as they are. The intake tells how it went. */
void rp_input_reader_records(struct rp_input_reader *pump);
void rp_input_reader_bytes(struct rp_input_reader *pump);

void rp_input_reader_free(struct rp_input_reader *pump);

#endif
