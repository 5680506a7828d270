#include <endian.h>

#include "analysis/nesting.h"
#include "base/hash.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

void
rp_nesting_deepen(struct rp_nesting *nesting, size_t count)
{
	nesting->levels = rp_resize(nesting->levels, count, sizeof(*nesting->levels));
	memset(nesting->levels + nesting->count, 0,
	       (count - nesting->count) * sizeof(*nesting->levels));
	nesting->count = count;
}

/* How many bytes of WORD are semicolons. */
static inline size_t
count_semicolons(uint64_t word)
{
	uint64_t differs = word ^ EACH_BYTE(';');
	uint64_t others = ((differs & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | differs;

	return (~others >> 7 & EACH_BYTE(1)) * EACH_BYTE(1) >> 56;
}

size_t
rp_nesting_depth(struct rp_str path)
{
	size_t depth = 1, at = 0;

	for (; at + 8 < path.n; at += 8)
		depth += count_semicolons(rp_load64(path.p + at));
	if (at < path.n)
		depth += count_semicolons(le64toh(rp_load64(path.p + at)) << 8 * (at + 8 - path.n));
	return depth;
}
