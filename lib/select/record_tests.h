/* Selecting one record. select.c runs this on all cores. */
#ifndef SELECT_RECORD_TESTS_H
#define SELECT_RECORD_TESTS_H

#include <pthread.h>

#include "base/hashtable.h"
#include "select/select.h"

/* What tells whether a span that was removed has a parent to take its time. */
struct rp_parent_spans {
	pthread_mutex_t lock;
	struct rp_table *paths; /* of the output; to a struct rp_parent_span */
};

struct rp_parent_span {
	bool has_spans, inherits;
};

/* One for each worker. */
struct rp_picker {
	const struct rp_selection *selection;
	struct rp_parent_spans *parents;
	struct rp_reshaper *reshaper; /* NULL if paths do not matter */
	bool kinds[RP_KINDS];
	struct rp_buf lines, id, set, attrs, path, word;
	struct rp_rankset inside, outside;

	bool found;
	uint64_t timeless; /* costs without a time, which --from and --to cannot select */
};

void rp_picker_start(struct rp_picker *picker, const struct rp_selection *selection,
                     struct rp_parent_spans *parents);
void rp_picker_end(struct rp_picker *picker);

/* How many low bits of an id's memo the picker uses. */
enum { RP_PICKER_BITS = 8 };

/* Adds what becomes of REC to the picker's lines. A sample may come without its line and block. */
void rp_pick(struct rp_picker *picker, const struct rp_record *rec);

#endif
