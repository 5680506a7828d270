/* trace-diff's limits file, applied to a few paths. */
#include <rankpipe/diag.h>

#include "diff/thresholds.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static const char *const paths[] = {"step||region;halo;MPI_Send|a.c:3|mpi", "checkpoint",
	                                    "step||region;relax;??|libx.so",
	                                    "aaaaaaaaaaaaaaaaaaaaaaaa;aaaaaaaaaaaaaaaaaaaaaaaa"};
	static struct rp_buf said;
	struct rp_tree *tree = rp_tree_create();
	struct rp_limits *limits;
	uint32_t nodes[4];
	int fd = open("in", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	for (size_t i = 0; i < 4; i++)
		nodes[i] = rp_tree_add(tree, rp_str(paths[i]));
	CHECK(fd >= 0 && rp_write_all(fd, (struct rp_str){data, size}) && close(fd) == 0);
	said.n = 0;
	rp_diag_divert(&said);
	limits = rp_limits_read("in", "time", (struct rp_limit){10, 1, false});
	CHECK(limits || said.n);
	if (limits)
		rp_limits_apply(limits, tree);
	for (size_t i = 0; limits && i < 4; i++)
		CHECK(rp_limit_of(limits, nodes[i])->threshold >= 0 &&
		      rp_limit_of(limits, nodes[i])->floor >= 0);
	CHECK(!has_control_bytes(rp_buf_str(&said)));
	rp_limits_destroy(limits);
	rp_tree_destroy(tree);
	return 0;
}
