/* Reading one file or pipe: its records are checked, given their rank and packed into chunks. */
#ifndef GATHER_READ_INPUT_H
#define GATHER_READ_INPUT_H

#include <stdatomic.h>

#include "gather/chunk.h"
#include "gather/subtree_status.h"
#include "io/source.h"
#include "sort/key.h"

struct rp_input_reader {
	/* Set by the caller; the rest starts zeroed. */
	int32_t input, rank;  /* the rank is for records that have none, or -1 */
	int order;            /* that the records must be in, as for rp_stream_merge_create */
	bool strict;          /* applies rp_record_check */
	bool notes_procs;     /* notes the job's size and ranks in SUBTREE */
	bool holds_back_tail; /* leaves a last line that has no newline in TAIL */
	struct rp_sink sink;
	struct rp_intake intake;
	_Atomic int64_t *bytes_read; /* or NULL */
	atomic_bool cancelled;       /* may be set by another thread */

	struct rp_subtree_status subtree;
	struct rp_buf tail; /* a chunk */
	bool is_framed;

	struct rp_source *source;
	struct rp_buf chunk;
	struct rp_order_watch watch;
	bool may_wait, disordered;
};

/* Takes FD over, and waits for its first lines. Waits end when the eventfd CANCEL is written to. */
void rp_input_reader_open(struct rp_input_reader *reader, int fd, const char *name, int cancel);

/* What those first lines show. */
bool rp_input_reader_is_empty(struct rp_input_reader *reader);
bool rp_input_reader_is_foreign(struct rp_input_reader *reader);

/* Hands over all records, or all bytes as they are. The intake tells how it went. */
void rp_input_reader_records(struct rp_input_reader *reader);
void rp_input_reader_bytes(struct rp_input_reader *reader);

void rp_input_reader_free(struct rp_input_reader *reader);

#endif
