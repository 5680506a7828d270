/*
 * random-crowd RANKS SPANS NAMES LENGTH: a trace that is as hard to draw as can be. Each rank has
 * SPANS spans end to end, each of a random one of NAMES paths. Names and hosts are LENGTH bytes
 * long.
 */
#include "../unit/check.h"

int
main(int argc, char **argv)
{
	int ranks, spans, names, length;

	CHECK(argc == 5);
	ranks = argument(argv, 1);
	spans = argument(argv, 2);
	names = argument(argv, 3);
	length = argument(argv, 4);
	for (int rank = 0; rank < ranks; rank++) {
		printf("proc\trank=%d\t0\t%d\t-\thost=%d%0*d\n", rank, 1000 * spans, rank, length,
		       0);
		for (int i = 0; i < spans; i++)
			printf("span\trank=%d\t%d\t1000\t<%d>%0*d\t-\n", rank, 1000 * i,
			       pick(names), length, 0);
	}
	return 0;
}
