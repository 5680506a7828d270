/* The reader's quick ways with numbers, against strtoll. */
#include <errno.h>

#include "base/atoi.h"
#include "check.h"

enum { ROOM = 64 };

/* Mostly digits, amid bytes that must not matter. *EXPECTED is -1 if it is no usual number. */
static struct rp_str
make_text(char *room, int64_t *expected)
{
	char *start = room + RP_PAIR_REACH, copy[ROOM] = "";
	size_t n = draw(22);

	for (int i = 0; i < ROOM; i++)
		room[i] = (char)(pick(40) ? '0' + pick(10) : pick(256));
	if (pick(10) == 0)
		memcpy(start, "9223372036854775807", (n = 19) - draw(3));
	memcpy(copy, start, n);
	errno = 0;
	*expected = strtoll(copy, NULL, 10);
	if (errno || n == 0 || n > 19 || strspn(copy, "0123456789") != n)
		*expected = -1;
	return (struct rp_str){start, n};
}

int
main(void)
{
	for (int round = 0; round < 100000; round++) {
		char rooms[2][ROOM];
		int64_t x, y, first, second;
		struct rp_str a = make_text(rooms[0], &x), b = make_text(rooms[1], &y);

		CHECK(rp_usual_number(a, &first) ? x >= 0 && first == x : x < 0);
		if (rp_usual_pair(a, b, &first, &second))
			CHECK(x >= 0 && y >= 0 && first == x && second == y);
		else
			CHECK(x < 0 || y < 0 || b.n > 16);
	}
	return 0;
}
