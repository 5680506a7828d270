/* The attrs of cost records, decoded in one pass. For a single attr there is rp_attr. */
#ifndef RECORD_ATTRS_H
#define RECORD_ATTRS_H

#include <rankpipe/record.h>

/* Escaped values. Where an attr is absent, p is NULL. */
struct rp_attrs {
	struct rp_str metric, unit, calls, bytes, sent, samples, open;
	struct rp_str send, recv, seq, root, peer, tag, comm;
};

/* TEXT must come from the reader, since up to 8 bytes after it are read. */
void rp_attrs_decode(struct rp_attrs *attrs, struct rp_str text);

/* Reads a number from 0 in such text. */
bool rp_attrs_parse_count(struct rp_str text, int64_t *count);

static inline bool
rp_attrs_are_time(const struct rp_attrs *attrs)
{
	return !attrs->metric.p || rp_str_is(attrs->metric, "time");
}

static inline bool
rp_attrs_are_open(const struct rp_attrs *attrs)
{
	return attrs->open.p && !rp_str_is(attrs->open, "0");
}

/* Like rp_str_cut, for such text: attrs are too short for a call of memchr to pay. */
struct rp_str rp_attrs_cut(struct rp_str *text, char separator);

#endif
