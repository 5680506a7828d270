/*
 * make-shape SHAPE SIZE: a job that is large in one way, as the directories trace, with its spans,
 * and hang, with its stacks and MPI's state. SIZE counts what the shape is named for:
 *
 *   records  spans, on 64 ranks
 *   ranks    threads, four to a rank
 *   threads  threads, on 16 ranks
 *   paths    distinct paths, on 16 ranks
 *   strides  ranks, in 15 sets like 0,15,30 that each share their records
 *   files    files, one to a rank
 *   overlaps rank sets like 0-99, 1-100 and 2-101, beside the records of the single ranks
 *   depth    frames of one call path
 *
 * Ranks pass a message round a ring and meet at the end of each step. In the hang, all wait in a
 * barrier but the last, and their stacks differ by a stride of 15.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include <rankpipe/record.h>

#include "../unit/check.h"
#include "base/alloc.h"

enum { STEP = 1000000, STRIDE = 15, PER_HOST = 64, SPANS_A_STEP = 5, KERNELS_A_PHASE = 1000 };

struct job {
	int ranks, threads, steps, overlaps, depth;
	bool new_kernels, in_sets, in_files;
};

/* One rank, or a set of them whose lowest it is. */
struct party {
	int rank;
	const char *text;
};

static struct job
job_of(struct rp_str shape, int size)
{
	if (rp_str_is(shape, "records"))
		return (struct job){64, 1, .steps = size / 64 / SPANS_A_STEP};
	if (rp_str_is(shape, "ranks"))
		return (struct job){size / 4, 4, .steps = 1};
	if (rp_str_is(shape, "threads"))
		return (struct job){16, size / 16, .steps = 1};
	if (rp_str_is(shape, "paths"))
		return (struct job){16, 1, size / 16, .new_kernels = true};
	if (rp_str_is(shape, "strides"))
		return (struct job){size, 1, 1, .in_sets = true};
	if (rp_str_is(shape, "overlaps"))
		return (struct job){2 * size, 1, 1, .overlaps = size};
	if (rp_str_is(shape, "depth"))
		return (struct job){16, 1, 1, .depth = size};
	CHECK(rp_str_is(shape, "files"));
	return (struct job){size, 1, 10, .in_files = true};
}

static int
kernel_of(const struct job *job, struct party party, int step)
{
	return job->new_kernels ? step * job->ranks + party.rank : party.rank % STRIDE;
}

static void
start_span(struct party party, int thread, int64_t start, int length)
{
	printf("span\trank=%s/thread=%d\t%" PRId64 "\t%d\tstep||region", party.text, thread, start,
	       length);
}

static void
print_calls(const struct job *job, struct party party, int step)
{
	int64_t start = (int64_t)step * STEP;

	start_span(party, 0, start + STEP / 2, 1000);
	printf(";MPI_Send|ring.c:7|mpi\tcomm=0 peer=%d tag=1 bytes=8 send=%d\n",
	       (party.rank + 1) % job->ranks, step + 1);
	start_span(party, 0, start + STEP / 2 + 1000, 9000);
	printf(";MPI_Recv|ring.c:8|mpi\tcomm=0 peer=%d tag=1 bytes=8 recv=%d\n",
	       (party.rank + job->ranks - 1) % job->ranks, step + 1);
	start_span(party, 0, start + STEP / 2 + 10000, 90000);
	printf(";MPI_Allreduce|ring.c:9|mpi\tcomm=0 seq=%d bytes=8\n", step + 1);
}

static void
print_proc(const struct job *job, struct party party, const char *state)
{
	printf("proc\trank=%s\t0\t%" PRId64 "\t-\tsize=%d host=nid%d state=%s\n", party.text,
	       (int64_t)job->steps * STEP, job->ranks, party.rank / PER_HOST, state);
	printf("comm\trank=%s\t-\t%d\tMPI_COMM_WORLD\tcomm=0 members=0-%d\n", party.text,
	       job->ranks, job->ranks - 1);
}

/* The overlapping sets and the deep path, on a thread of their own. */
static void
print_extras(const struct job *job, const char *kind, const char *time_and_value)
{
	for (int i = 0; i < job->overlaps; i++)
		printf("%s\trank=%d-%d/thread=1\t%s\tworker;task_%d\t-\n", kind, i,
		       i + job->overlaps, time_and_value, i % STRIDE);
	if (!job->depth)
		return;
	printf("%s\trank=0/thread=1\t%s\tworker", kind, time_and_value);
	for (int i = 0; i < job->depth; i++)
		printf(";f%d", i);
	puts("\t-");
}

static void
print_trace(const struct job *job, struct party party)
{
	print_proc(job, party, "finalized");
	if (party.rank == 0)
		print_extras(job, "sample", "0\t1000");
	if (job->in_sets || job->new_kernels) /* These have no spans of MPI calls. */
		printf("traffic\trank=%d\t-\t8\t-\tpeer=0 messages=1\n", party.rank);
	for (int step = 0; step < job->steps; step++)
		for (int thread = 0; thread < job->threads; thread++) {
			int kernel = kernel_of(job, party, step);

			start_span(party, thread, (int64_t)step * STEP, 1 + pick(STEP / 2));
			printf(";phase %d||region;kernel %d||for\t-\n", kernel / KERNELS_A_PHASE,
			       kernel);
			if (thread == 0 && !job->in_sets && !job->new_kernels)
				print_calls(job, party, step);
			start_span(party, thread, (int64_t)step * STEP, STEP);
			puts("\t-");
		}
}

/* There is a stack for each step, so that the hang is as large as the trace. */
static void
print_hang(const struct job *job, struct party party)
{
	bool waits = party.rank != (job->in_sets ? STRIDE : job->ranks) - 1;

	print_proc(job, party, "running");
	if (party.rank == 0)
		print_extras(job, "stack", "-\t-");
	printf("coll\trank=%s\t-\t%d\tBarrier\tcomm=0 active=%d site=ring.c:9\n", party.text,
	       11 + waits, waits);
	for (int step = 0; step < job->steps; step++)
		for (int thread = 0; thread < job->threads; thread++) {
			int kernel = kernel_of(job, party, step);

			printf("stack\trank=%s/thread=%d\t-\t-\tmain|ring.c:41;phase_%d|ring.c:50;"
			       "kernel_%d|ring.c:60%s\t-\n",
			       party.text, thread, kernel / KERNELS_A_PHASE, kernel,
			       waits && thread == 0 ? ";MPI_Barrier" : "");
		}
}

static void
start_file(const char *directory, int number)
{
	char *name = rp_format("%s/%d.rp", directory, number);

	CHECK(freopen(name, "w", stdout));
	puts(RP_BEGIN_LINE);
	free(name);
}

static void
print_job(const struct job *job, const char *directory,
          void (*print)(const struct job *, struct party))
{
	int parties = job->in_sets ? STRIDE : job->ranks;
	struct rp_buf text = {0};

	CHECK(mkdir(directory, 0777) == 0);
	for (int first = 0; first < parties; first++, text.n = 0) {
		for (int rank = first; rank < job->ranks; rank += parties)
			rp_buf_printf(&text, "%s%d", text.n ? "," : "", rank);
		if (first == 0 || job->in_files)
			start_file(directory, first);
		print(job, (struct party){first, rp_buf_cstr(&text)});
		if (first == parties - 1 || job->in_files)
			puts(RP_END_LINE);
	}
	rp_buf_free(&text);
}

int
main(int argc, char **argv)
{
	struct job job;

	CHECK(argc == 3);
	job = job_of(rp_str(argv[1]), argument(argv, 2));
	print_job(&job, "trace", print_trace);
	print_job(&job, "hang", print_hang);
	CHECK(fflush(stdout) == 0);
	return 0;
}
