/* The vector scanners against the portable one. */
#include "io/scan.h"
#include "check.h"

enum { LONGEST = 700 };

int
main(void)
{
	static char text[LONGEST + 2 * RP_SCAN_SLACK];
	static uint16_t expected[LONGEST + RP_SCAN_SPARE], got[LONGEST + RP_SCAN_SPARE];
	rp_scanner *const *scanners = rp_scanners(), *const *portable = scanners;

	while (portable[1])
		portable++;
	CHECK((*portable)("a\tb\\\x7f\xff \n", 8, got) == 4 && got[0] == 1 && got[1] == 3 &&
	      got[2] == 4 && got[3] == 7);
	for (int round = 0; round < 5000; round++) {
		size_t n = draw(LONGEST), start = draw(RP_SCAN_SLACK), count;
		int density = 1 + pick(12), range = pick(2) ? 256 : 32;

		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = (char)(pick(density) ? 'a' : pick(range));
		count = (*portable)(text + start, n, expected);
		for (rp_scanner *const *scan = scanners; scan < portable; scan++) {
			CHECK((*scan)(text + start, n, got) == count);
			CHECK(memcmp(got, expected, count * sizeof(*got)) == 0);
		}
	}
	return 0;
}
