/*
 * delayed-job PATTERN SEED [WORD...]: the trace of a simulated job in which one function takes too
 * long on one rank. The job is simulated with and without that delay, and the last line gives the
 * truth: "# FUNCTION RANKS SECONDS-OF-WAITING SECONDS-OF-RUN-TIME", the last two being differences.
 *
 * The seed chooses the function, the rank and the delay. The words are:
 *	ranks=N steps=N
 *	balanced   no delay
 *	rotate     the delay moves to the next rank with each step
 *	once       it comes in one step only
 *	sampled    functions are only seen in samples, of which one falls in about every third step
 *	skew       each rank is on a node of its own, whose clock is off by up to a second
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/hash.h"

enum { MS = 1000000, CALL = 500, LATENCY = 2000, SAMPLE_PERIOD = 5 * MS, BYTES = 4096 };

static const int64_t epoch = 1790000000000000000;
static const char *const functions[] = {"relax", "chemistry", "advect"};

static struct rank {
	int64_t now, mark, next_sample, offset;
} * job;

static int ranks = 8, steps = 40, step, slow_rank, slow_function;
static bool balanced, rotate, once, sampled, skew, writing;
static int64_t seed, delay, waiting;

/* A number below LIMIT that is the same in both simulations. */
static int64_t
draw(int64_t a, int64_t b, int64_t limit)
{
	return (int64_t)(rp_mix(rp_mix((uint64_t)seed + 1, (uint64_t)a + 1), (uint64_t)b + 1) %
	                 (uint64_t)limit);
}

static int
node_of(int r)
{
	return skew ? r : 0;
}

static void
start_record(const char *kind, int r, int64_t time, int64_t value)
{
	printf("%s\tnode=%d:%d/rank=%d/thread=0\t%" PRId64 "\t%" PRId64 "\t", kind, node_of(r),
	       716544 + node_of(r), r, time + job[r].offset, value);
}

static void
take_samples(int r, int function, int64_t end)
{
	for (int64_t *next = &job[r].next_sample; *next < end;
	     *next += SAMPLE_PERIOD / 2 + draw(r, *next, SAMPLE_PERIOD)) {
		if (*next < job[r].now)
			continue;
		start_record("sample", r, *next, SAMPLE_PERIOD);
		printf("main;%s\tsamples=1\n", functions[function]);
	}
}

static void
work(int r)
{
	bool is_slow =
	    r == (rotate ? (slow_rank + step) % ranks : slow_rank) && (!once || step == steps / 3);

	for (int i = 0; i < (int)RP_COUNT(functions); i++) {
		int64_t length = MS / 2 + draw(r, 4 * step + i, MS / 100);

		length += is_slow && i == slow_function ? delay * (once ? steps : 1) : 0;
		if (writing && sampled) {
			take_samples(r, i, job[r].now + length);
		} else if (writing) {
			start_record("span", r, job[r].now, length);
			printf("main;%s||region\t-\n", functions[i]);
		}
		job[r].now += length;
	}
}

/* A call that cannot end before its partner has begun at AWAITED. */
static void __attribute__((format(printf, 4, 5)))
call(int r, const char *name, int64_t awaited, const char *attrs, ...)
{
	int64_t end = RP_MAX(job[r].now + CALL, awaited + LATENCY);
	va_list args;

	waiting += RP_MAX(awaited - job[r].now, 0);
	if (writing) {
		start_record("span", r, job[r].now, end - job[r].now);
		printf("main;exchange;MPI_%s|exchange.c:40|mpi\t", name);
		va_start(args, attrs);
		vprintf(attrs, args);
		va_end(args);
		putchar('\n');
	}
	job[r].now = end;
}

static void
message(int r, const char *name, int64_t awaited, const char *side, int peer)
{
	call(r, name, awaited, "peer=%d tag=0 bytes=%d comm=0 %s=%d", peer, BYTES, side, step + 1);
}

/* Returns when the last rank is done. */
static int64_t
all_work(void)
{
	int64_t last = 0;

	for (int r = 0; r < ranks; r++) {
		work(r);
		last = RP_MAX(last, job[r].mark = job[r].now);
	}
	return last;
}

static void
start_halo(void)
{
	all_work();
	for (int r = 0; r < ranks; r++) {
		call(r, "Irecv", 0, "peer=%d tag=0 comm=0", (r + 1) % ranks);
		call(r, "Irecv", 0, "peer=%d tag=0 comm=0", (r + ranks - 1) % ranks);
		message(r, "Isend", 0, "send", (r + 1) % ranks);
		job[r].mark = job[r].now;
		message(r, "Isend", 0, "send", (r + ranks - 1) % ranks);
	}
}

static void
end_halo(const char *name, bool polls)
{
	for (int r = 0; r < ranks; r++) {
		int up = (r + 1) % ranks, down = (r + ranks - 1) % ranks;
		int64_t last = RP_MAX(job[up].mark, job[down].mark - CALL);

		while (polls && job[r].now + MS / 4 < last) {
			call(r, name, job[r].now + MS / 4 - LATENCY, "-");
			waiting += LATENCY;
		}
		call(r, name, last, "recv=%d:%d:0:0:%d,%d:%d:0:0:%d", step + 1, up, BYTES, step + 1,
		     down, BYTES);
	}
}

static void
halo(void)
{
	start_halo();
	end_halo("Waitall", false);
}

static void
polling(void)
{
	start_halo();
	end_halo("Testall", true);
}

static void
pass_along(bool senders_wait)
{
	for (int r = 0; r < ranks; r++) {
		if (r > 0)
			message(r, "Recv", job[r - 1].mark, "recv", r - 1);
		work(r);
		job[r].mark = job[r].now;
		if (r + 1 < ranks)
			message(r, senders_wait ? "Ssend" : "Send",
			        senders_wait ? job[r + 1].now : 0, "send", r + 1);
	}
}

static void
pipeline(void)
{
	pass_along(false);
}

static void
rendezvous(void)
{
	pass_along(true);
}

static void
master_worker(void)
{
	for (int r = 1; r < ranks; r++) {
		int64_t sent = job->now;

		message(0, "Send", 0, "send", r);
		message(r, "Recv", sent, "recv", 0);
		work(r);
		job[r].mark = job[r].now;
		message(r, "Send", 0, "send", 0);
	}
	for (int r = 1; r < ranks; r++)
		message(0, "Recv", job[r].mark, "recv", r);
}

static void
allreduce(void)
{
	int64_t last = all_work();

	for (int r = 0; r < ranks; r++)
		call(r, "Allreduce", last, "bytes=8 comm=0 seq=%d", step + 1);
}

static void
iallreduce(void)
{
	int64_t last = all_work();

	for (int r = 0; r < ranks; r++) {
		call(r, "Iallreduce", 0, "bytes=8 comm=0 seq=%d", step + 1);
		call(r, "Wait", last, "-");
	}
}

/* A reduction to rank 0, and a broadcast from there. */
static void
rooted(void)
{
	int64_t last = all_work();

	for (int r = 0; r < ranks; r++)
		call(r, "Reduce", r ? 0 : last, "bytes=8 comm=0 root=0 seq=%d", 2 * step + 1);
	last = job->now;
	for (int r = 0; r < ranks; r++)
		call(r, "Bcast", r ? last : 0, "bytes=8 comm=0 root=0 seq=%d", 2 * step + 2);
}

/* Ranks meet only at the start, and in MPI_Finalize. */
static void
finalize(void)
{
	for (int r = 0; r < ranks && !step; r++)
		call(r, "Barrier", 0, "comm=0 seq=1");
	all_work();
}

/* Returns the run time. */
static int64_t
simulate(void (*take_step)(void))
{
	int64_t end = 0;

	waiting = 0;
	for (int r = 0; r < ranks; r++)
		job[r] =
		    (struct rank){.next_sample = draw(r, -2, SAMPLE_PERIOD),
		                  .offset = epoch + (skew ? draw(r, -3, 1000 * (int64_t)MS) : 0)};
	for (step = 0; step < steps; step++)
		take_step();
	for (int r = 0; r < ranks; r++)
		end = RP_MAX(end, job[r].now);
	for (int r = 0; r < ranks; r++) {
		waiting += end - job[r].now;
		if (writing)
			printf("proc\trank=%d\t%" PRId64 "\t%" PRId64
			       "\t-\tsize=%d host=n%d state=finalized\n",
			       r, job[r].offset, job[r].now, ranks, node_of(r));
	}
	return end;
}

static void
take_word(struct rp_str word)
{
	if (rp_str_skip(&word, "ranks="))
		ranks = (int)strtol(word.p, NULL, 10);
	else if (rp_str_skip(&word, "steps="))
		steps = (int)strtol(word.p, NULL, 10);
	balanced |= rp_str_is(word, "balanced");
	rotate |= rp_str_is(word, "rotate");
	once |= rp_str_is(word, "once");
	sampled |= rp_str_is(word, "sampled");
	skew |= rp_str_is(word, "skew");
}

int
main(int argc, char **argv)
{
	static const struct pattern {
		const char *name;
		void (*take_step)(void);
	} patterns[] = {{"halo", halo},
	                {"polling", polling},
	                {"pipeline", pipeline},
	                {"rendezvous", rendezvous},
	                {"master-worker", master_worker},
	                {"allreduce", allreduce},
	                {"iallreduce", iallreduce},
	                {"rooted", rooted},
	                {"finalize", finalize},
	                {0}},
	  *pattern = patterns;
	int64_t end, waited;

	while (argc > 2 && pattern->name && strcmp(pattern->name, argv[1]) != 0)
		pattern++;
	if (argc < 3 || !pattern->name)
		return fputs("usage: delayed-job PATTERN SEED [WORD...]\n", stderr), 2;
	seed = strtol(argv[2], NULL, 10);
	for (int i = 3; i < argc; i++)
		take_word(rp_str(argv[i]));
	job = rp_alloc((size_t)ranks, sizeof(*job));
	end = simulate(pattern->take_step);
	waited = waiting;
	slow_rank = 1 + (int)draw(-2, 0, ranks - 1);
	slow_function = (int)draw(-2, 1, RP_COUNT(functions));
	delay = balanced ? 0 : MS + draw(-2, 2, 2 * (int64_t)MS);
	writing = true;
	end = simulate(pattern->take_step) - end;
	printf("# %s %d", functions[slow_function], rotate ? 0 : slow_rank);
	if (rotate)
		printf("-%d", ranks - 1);
	printf(" %.9f %.9f\n", (double)(waiting - waited) / 1e9, (double)end / 1e9);
	free(job);
	return 0;
}
