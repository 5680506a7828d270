/* make-barrier RANKS: the state of a job whose ranks all wait in a barrier for rank 77777. */
#include "../unit/check.h"

int
main(int argc, char **argv)
{
	int size = argc == 2 ? argument(argv, 1) : 0;

	CHECK(size > 0);
	for (int rank = 0; rank < size; rank++) {
		bool waits = rank != 77777;

		printf("proc\trank=%d\t-\t-\t-\tsize=%d host=node%d pid=%d state=running snap=1\n",
		       rank, size, rank / 64, 100 + rank % 64);
		printf("comm\trank=%d\t-\t%d\tMPI_COMM_WORLD\tcomm=0 members=0-%d snap=1\n", rank,
		       size, size - 1);
		printf("coll\trank=%d\t%d\t%d\tBarrier\tcomm=0 active=%d site=app.c:7 snap=1\n",
		       rank, pick(1000000), 11 + waits, waits);
		printf("past\trank=%d\t%d\t%d\tBarrier\tcomm=0 site=app.c:7 snap=1\n", rank,
		       pick(1000000), 11 + waits);
	}
	return 0;
}
