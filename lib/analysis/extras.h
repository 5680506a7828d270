/* What the attrs of a cost record say. */
#ifndef ANALYSIS_EXTRAS_H
#define ANALYSIS_EXTRAS_H

#include <rankpipe/record.h>

struct rp_extras {
	struct rp_str metric, unit;
	int64_t calls, bytes;
	bool open;
};

/* For a span, sample or prof. A count that is no number makes it a bad line, and gives false. */
bool rp_extras_read(struct rp_extras *extras, const struct rp_record *rec);

#endif
