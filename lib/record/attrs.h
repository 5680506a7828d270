/* What the attrs of a cost record say. */
#ifndef RECORD_ATTRS_H
#define RECORD_ATTRS_H

#include <rankpipe/record.h>

struct rp_cost_attrs {
	struct rp_str metric, unit;
	int64_t calls, bytes;
	bool open;
};

/*
 * For the ATTRS of a span, sample or prof as the reader gave them. Returns the first count that is
 * no number, or else nothing.
 */
struct rp_str rp_cost_attrs_parse(struct rp_cost_attrs *extras, enum rp_kind kind,
                                  struct rp_str attrs);

/* The same, where such a count makes REC a bad line, and gives false. */
bool rp_cost_attrs_read(struct rp_cost_attrs *extras, const struct rp_record *rec);

#endif
