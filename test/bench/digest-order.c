/*
 * digest-order id|time: a checksum of sorted records on which sorters agree even if they order ids
 * or ties differently. It covers the lines in any order, and the sequence of times: all of it, or
 * with "id" that of each stretch of one id. Records without a time may stand anywhere.
 */
#include <inttypes.h>

#include "../unit/check.h"
#include "base/hash.h"

int
main(int argc, char **argv)
{
	uint64_t lines = 0, stretches = 0, times = 0, last_id = 0;
	size_t capacity = 0;
	char *line = NULL;
	bool by_id;

	CHECK(argc == 2);
	by_id = strcmp(argv[1], "id") == 0;
	for (ssize_t n; (n = getline(&line, &capacity, stdin)) > 0;) {
		struct rp_str rest = {line, (size_t)n};
		uint64_t id;

		if (line[0] == '#')
			continue;
		lines += rp_hash(rest);
		rp_str_cut(&rest, '\t');
		id = rp_hash(rp_str_cut(&rest, '\t'));
		if (rp_str_starts(rest, "-\t"))
			continue;
		if (by_id && id != last_id) {
			stretches += times;
			times = last_id = id;
		}
		times = rp_mix(times, rp_hash(rp_str_cut(&rest, '\t')));
	}
	printf("%016" PRIx64 " %016" PRIx64 "\n", lines, stretches + times);
	free(line);
	return 0;
}
