/* Diagnostics of many inputs, merged: each line is kept once, with the inputs that it is about. */
#ifndef GATHER_MERGED_DIAGNOSTICS_H
#define GATHER_MERGED_DIAGNOSTICS_H

#include <rankpipe/rankset.h>

#include "base/hashtable.h"

/*
 * Lines that differ only in their numbers are alike. Unless -vv is given, they share a note, which
 * has the text of the first.
 */
struct rp_note {
	struct rp_buf text;
	int64_t order;
	struct rp_rankset inputs, alike; /* inputs with this text, and with a similar one */
};

/* Zeroed, there are none. */
struct rp_notes {
	struct rp_table *table;
};

void rp_notes_free(struct rp_notes *notes);

/* Adds each of LINES as a message about INPUTS. That set must be tidy, and may be empty. */
void rp_notes_add(struct rp_notes *notes, struct rp_str lines, const struct rp_rankset *inputs);

/* To and from bytes for another rank. Unpacking adds to NOTES. */
void rp_notes_pack(const struct rp_notes *notes, struct rp_buf *out);
void rp_notes_unpack(struct rp_notes *notes, struct rp_str packed);

/*
 * The notes by first input, then in order of arrival, NULL-terminated. The caller frees the array.
 */
struct rp_note **rp_notes_in_order(const struct rp_notes *notes);

#endif
