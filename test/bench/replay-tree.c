/*
 * replay-tree stacks|profile RANKS: a model of trace-gather --reduce on a machine with 64 ranks and
 * one gather rank a host. It runs the real reducer for each inner node of the real tree, one at a
 * time, and writes the root's result. On stderr it gives the critical path in seconds, and
 * the bytes that reach the root.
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

enum { PER_HOST = 64, FANOUT = 16, PHASES = 5, KERNELS = 3 };

struct host {
	struct rp_buf received;
	int64_t ready;
	bool is_inner;
};

/* 15 frames in 24 variants, at random: the worst case for rank sets. */
static void
add_stack(struct rp_buf *out, int rank)
{
	rp_buf_printf(out,
	              "stack\trank=%d/thread=0\t-\t-\tmain|app.c:41;run|app.c:9;step|app.c:77;"
	              "solve|cg.c:%d;cycle|mg.c:12;cycle|mg.c:30;cycle|mg.c:30;smooth|mg.c:%d;"
	              "residual|mg.c:210;dot|blas.c:8;PMPI_Allreduce|pallreduce.c:113;"
	              "allreduce_intra|allreduce.c:%d;request_wait|req_wait.c:42;"
	              "opal_progress|opal_progress.c:231;sched_yield|syscall-template.S:120\t-\n",
	              rank, 50 + pick(2), 100 + pick(3), 200 + pick(4));
}

static void
add_profile(struct rp_buf *out, int rank)
{
	for (int phase = 0; phase < PHASES; phase++)
		for (int kernel = 0; kernel <= KERNELS; kernel++)
			rp_buf_printf(
			    out, "prof\trank=%d/thread=0\t-\t%d\tphase %d||region%s%.*s\tcalls=9\n",
			    rank, pick(1000000000), phase, kernel ? ";" : "", kernel, "xyz");
}

static void
add_host(struct rp_buf *out, int host, int ranks, bool of_stacks)
{
	for (int rank = host * PER_HOST; rank < (host + 1) * PER_HOST; rank++) {
		rp_buf_printf(out, "proc\trank=%d\t-\t-\t-\tsize=%d host=nid%06d state=running\n",
		              rank, ranks, host);
		(of_stacks ? add_stack : add_profile)(out, rank);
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
	bool of_stacks = argc == 3 && strcmp(argv[1], "stacks") == 0;
	const char *reducer = of_stacks ? "stack-merge -r" : "trace-fold --ranks";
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
		add_host(host->is_inner ? &host->received : up, i, ranks, of_stacks);
		if (host->is_inner)
			host->ready += (int64_t)at_root + reduce(reducer, &host->received, up);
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
