/* Makes room for deeper spans in the search for overlaps. */
#include "check/span_overlap.h"

void
rp_overlaps_deepen(struct rp_overlaps *seen, size_t count)
{
	seen->levels = rp_resize(seen->levels, count, sizeof(*seen->levels));
	memset(seen->levels + seen->count, 0, (count - seen->count) * sizeof(*seen->levels));
	seen->count = count;
}
