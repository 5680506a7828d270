/* Telling from its first bytes what an input is, so that every tool can say what to do with it. */
#ifndef IO_SNIFF_H
#define IO_SNIFF_H

#include "io/source.h"

struct rp_signature {
	const char *format; /* as trace-cat --format names it; NULL if trace-cat cannot read it */
	const char *looks_like;
	const char *cure;
};

/* What HEAD, the start of a file, looks like; NULL for records or nothing known. */
const struct rp_signature *rp_sniff(struct rp_str head);

/* The same if it is compressed or encoded in a way that no reader knows; or else NULL. */
const struct rp_signature *rp_sniff_packing(struct rp_str head);

/* The same for a directory. */
const struct rp_signature *rp_sniff_directory(const char *path);

/* Replaces the cure "read it with trace-cat", which is no help to one who is doing so. */
void rp_sniff_advise(const char *cure);

/* Whether a line of HEAD is a begin line or a record, so that there is no need to see more. */
bool rp_reaches_records(struct rp_str head);

/* The start of SOURCE. Waits for more only until it has a line of records, so those flow through.
 */
struct rp_str rp_peek_head(struct rp_source *source);

/* LINE as a terminal or a web page showed it: no control sequences, plain spaces. Fills PLAIN. */
struct rp_str rp_make_plain(struct rp_buf *plain, struct rp_str line);

#endif
