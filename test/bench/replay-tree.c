/*
 * replay-tree stacks|profile|state|chain RANKS: a model of trace-gather --reduce on a machine with
 * 64 ranks and one gather rank a host. It runs the real reducer for each inner node of the real
 * tree, one at a time, and writes the root's result. On stderr it gives the critical path in
 * seconds, and the bytes that reach the root.
 *
 * A node starts when its last child has ended, and receives at 1 GB/s before it reduces.
 */
#include <sys/mman.h>
#include <unistd.h>

#include <rankpipe/record.h>

#include "../unit/check.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "gather/topology.h"

enum {
	PER_HOST = 64,
	FANOUT = 16,
	PHASES = 5,
	KERNELS = 3,
	GRID_WIDTH = 1024,
	PAST = 8,
	LATE = 77
};

typedef void add_rank_fn(struct rp_buf *out, int rank, int ranks);

struct host {
	struct rp_buf received;
	int64_t ready;
	bool is_inner;
};

/* 15 frames in 24 variants, at random: the worst case for rank sets. */
static void
add_stack(struct rp_buf *out, int rank, int ranks)
{
	(void)ranks;
	rp_buf_printf(out,
	              "stack\trank=%d/thread=0\t-\t-\tmain|app.c:41;run|app.c:9;step|app.c:77;"
	              "solve|cg.c:%d;cycle|mg.c:12;cycle|mg.c:30;cycle|mg.c:30;smooth|mg.c:%d;"
	              "residual|mg.c:210;dot|blas.c:8;PMPI_Allreduce|pallreduce.c:113;"
	              "allreduce_intra|allreduce.c:%d;request_wait|req_wait.c:42;"
	              "opal_progress|opal_progress.c:231;sched_yield|syscall-template.S:120\t-\n",
	              rank, 50 + pick(2), 100 + pick(3), 200 + pick(4));
}

static void
add_profile(struct rp_buf *out, int rank, int ranks)
{
	(void)ranks;
	for (int phase = 0; phase < PHASES; phase++)
		for (int kernel = 0; kernel <= KERNELS; kernel++)
			rp_buf_printf(
			    out, "prof\trank=%d/thread=0\t-\t%d\tphase %d||region%s%.*s\tcalls=9\n",
			    rank, pick(1000000000), phase, kernel ? ";" : "", kernel, "xyz");
}

/* What a rank has done so far: exchanges with its four neighbours in a grid, and sums. */
static void
add_history(struct rp_buf *out, int rank, int ranks, bool in_sum)
{
	const int steps[] = {-GRID_WIDTH, -1, 1, GRID_WIDTH};

	rp_buf_printf(out, "comm\trank=%d\t-\t%d\tMPI_COMM_WORLD\tcomm=0 members=0-%d\n", rank,
	              ranks, ranks - 1);
	rp_buf_printf(out, "coll\trank=%d\t-\t%d\tAllreduce\tcomm=0 active=%d site=app.c:9\n", rank,
	              PAST + in_sum, in_sum);
	for (int number = 1; number <= PAST + in_sum; number++)
		rp_buf_printf(
		    out, "past\trank=%d\t-\t%d\tAllreduce\tcomm=0 op=SUM size=8 site=app.c:9\n",
		    rank, number);
	for (int i = 0; i < 4; i++) {
		int peer = rank + steps[i];

		if (peer < 0 || peer >= ranks)
			continue;
		rp_buf_printf(out, "counts\trank=%d\t-\t-\t-\tpeer=%d sent=8 received=8\n", rank,
		              peer);
		rp_buf_printf(out, "msg\trank=%d\t-\t8\tsent\tcomm=0 peer=%d tag=0 site=app.c:7\n",
		              rank, peer);
	}
}

/* All ranks wait in a collective for one that is late. */
static void
add_state(struct rp_buf *out, int rank, int ranks)
{
	add_history(out, rank, ranks, rank != LATE);
}

/* Each waits for the next on the way to that one: the worst case, since no two states merge. */
static void
add_chain(struct rp_buf *out, int rank, int ranks)
{
	add_history(out, rank, ranks, false);
	if (rank != LATE)
		rp_buf_printf(
		    out,
		    "msg\trank=%d/thread=0\t-\t8\tpending_receive\tcomm=0 peer=%d tag=0 wait=all site=app.c:8\n",
		    rank, rank + (rank < LATE ? 1 : -1));
}

static const struct model {
	const char *name, *reducer;
	add_rank_fn *add_rank;
} models[] = {{"stacks", "stack-merge -r", add_stack},
              {"profile", "trace-fold --ranks", add_profile},
              {"state", "deadlock-report -r", add_state},
              {"chain", "deadlock-report -r", add_chain}};

static const struct model *
model_named(const char *name)
{
	size_t i = 0;

	while (strcmp(models[i].name, name) != 0)
		CHECK(++i < RP_COUNT(models));
	return &models[i];
}

static void
add_host(struct rp_buf *out, int host, int ranks, const struct model *model)
{
	for (int rank = host * PER_HOST; rank < (host + 1) * PER_HOST; rank++) {
		rp_buf_printf(
		    out, "proc\trank=%d\t-\t-\t-\tsize=%d host=nid%06d state=running counted=1\n",
		    rank, ranks, host);
		model->add_rank(out, rank, ranks);
	}
}

/* Adds the result to OUT, and returns the time taken. */
static int64_t
reduce(const char *command, struct rp_buf *input, struct rp_buf *out)
{
	int in = memfd_create("in", 0), result = memfd_create("out", 0);
	char *line = rp_format("%s </dev/fd/%d >/dev/fd/%d", command, in, result);
	char *path = rp_format("/dev/fd/%d", result);
	int64_t start;

	CHECK(rp_write_all(in, rp_buf_str(input)));
	start = rp_now();
	CHECK(system(line) == 0);
	start = rp_now() - start;
	CHECK(rp_read_file(path, input));
	rp_buf_add(out, rp_buf_str(input));
	close(in);
	close(result);
	free(line);
	free(path);
	return start;
}

int
main(int argc, char **argv)
{
	const struct model *model = model_named(argc == 3 ? argv[1] : "");
	int ranks = argc == 3 ? argument(argv, 2) : 0, count = ranks / PER_HOST, *parents;
	struct host *hosts = rp_alloc((size_t)count, sizeof(*hosts));
	int *numbers = rp_alloc((size_t)count, sizeof(*numbers));
	struct rp_buf result = {0};
	size_t at_root = 0;

	CHECK(count > 1);
	for (int i = 0; i < count; i++)
		numbers[i] = i;
	parents = rp_tree_parents(numbers, count, FANOUT);
	for (int i = count - 1; i >= 0; i--) { /* A child's number is above its parent's. */
		struct host *host = &hosts[i], *parent = &hosts[RP_MAX(parents[i], 0)];
		struct rp_buf *up = i ? &parent->received : &result;

		at_root = host->received.n;
		add_host(host->is_inner ? &host->received : up, i, ranks, model);
		if (host->is_inner)
			host->ready +=
			    (int64_t)at_root + reduce(model->reducer, &host->received, up);
		rp_buf_free(&host->received);
		if (i)
			*parent = (struct host){parent->received,
			                        RP_MAX(parent->ready, host->ready), true};
	}
	fwrite(result.p, 1, result.n, stdout);
	fprintf(stderr, "%f %zu\n", (double)hosts->ready / 1e9, at_root);
	rp_buf_free(&result);
	free(parents);
	free(numbers);
	free(hosts);
	return 0;
}
