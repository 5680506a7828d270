/* make-stacks RANKS: a stack of 15 frames for each rank, in 24 variants and in random order. */
#include "../unit/check.h"
#include "base/alloc.h"

int
main(int argc, char **argv)
{
	int count = argc == 2 ? argument(argv, 1) : 0,
	    *ranks = rp_alloc((size_t)count, sizeof(*ranks));

	CHECK(count > 0);
	for (int i = 0; i < count; i++) {
		int other = pick(i + 1);

		ranks[i] = ranks[other];
		ranks[other] = i;
	}
	for (int i = 0; i < count; i++) {
		printf("stack\trank=%d/thread=0\t-\t-\tmain|app.c:41", ranks[i]);
		for (int depth = 1; depth < 10; depth++)
			printf(";solver_level_%d|multigrid.c:%d", depth,
			       100 * depth + (depth == 4   ? pick(2)
			                      : depth == 8 ? pick(3)
			                                   : 0));
		printf(
		    ";PMPI_Allreduce|pallreduce.c:113;ompi_coll_base_allreduce|allreduce.c:%d;ompi_request_default_wait|req_wait.c:42;"
		    "opal_progress|opal_progress.c:231;sched_yield|syscall-template.S:120\t-\n",
		    200 + pick(4));
	}
	free(ranks);
	return 0;
}
