/* Decodes UTF-8 and checks for control characters. */
#include <stdint.h>

#include "base/utf8.h"

/* These make a terminal or a browser show the text around them in another order. */
static bool
changes_direction(uint32_t code)
{
	return code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

size_t
rp_printable_length(struct rp_str text)
{
	static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
	const unsigned char *p = (const unsigned char *)text.p;
	size_t n = p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : 2;
	uint32_t code = p[0] & (0x7fU >> n);

	if (p[0] < 0x80)
		return p[0] >= ' ' && p[0] != 0x7f;
	if (p[0] < 0xc0 || p[0] > 0xf4 || text.n < n)
		return 0;
	for (size_t i = 1; i < n; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (p[i] & 0x3f);
	}
	if (code < smallest[n] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return 0;
	return changes_direction(code) ? 0 : n;
}
