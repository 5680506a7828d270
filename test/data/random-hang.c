/*
 * random-hang SEED: runs a small random program of synchronous sends, receives and barriers until
 * nothing moves, and writes its state as records. The first line is the verdict, found by brute
 * force.
 *
 * random-hang SEED ended: the job ends badly at a random moment instead. The last line is a pattern
 * for the verdicts that are true of it.
 */
#include "../unit/check.h"

enum { MOST = 6, STEPS = 4, ENOUGH_ROUNDS = MOST * MOST * STEPS, ANY = -1 };
enum action { SEND, RECEIVE, BARRIER, COMPUTE, DONE };

static struct rank {
	struct step {
		enum action action;
		int peer, comm;
	} steps[STEPS + 1], *now;
	int barriers[2];
} ranks[MOST];

static int size, members[2];

static bool
in(int set, int rank)
{
	return set >> rank & 1;
}

static void
write_programs(void)
{
	size = 2 + pick(MOST - 1);
	members[0] = (1 << size) - 1;
	members[1] = 1 | pick(1 << size);
	for (int r = 0; r < size; r++) {
		for (int i = 0; i < STEPS; i++) {
			static const enum action actions[] = {
			    SEND, SEND, RECEIVE, RECEIVE, BARRIER, BARRIER, BARRIER, COMPUTE, DONE};
			struct step step = {actions[pick(9)], pick(size),
			                    in(members[1], r) && pick(2)};

			if (step.action == RECEIVE && pick(2))
				step.peer = ANY;
			step.comm *= step.action == BARRIER;
			ranks[r].steps[i] = step;
		}
		ranks[r].steps[STEPS].action = DONE;
		ranks[r].now = ranks[r].steps;
	}
}

static bool
is_at_barrier(int r, int comm)
{
	return ranks[r].now->action == BARRIER && ranks[r].now->comm == comm;
}

static bool
advance(int r)
{
	const struct step *step = ranks[r].now,
	                  *peer = ranks[step->action == SEND ? step->peer : r].now;
	int comm = step->comm;

	if (step->action == SEND && peer->action == RECEIVE &&
	    (peer->peer == ANY || peer->peer == r)) {
		ranks[step->peer].now++;
		return ranks[r].now++;
	}
	for (int m = 0; m < size; m++)
		if (step->action != BARRIER || (in(members[comm], m) && !is_at_barrier(m, comm)))
			return false;
	for (int m = 0; m < size; m++) {
		ranks[m].barriers[comm] += in(members[comm], m);
		ranks[m].now += in(members[comm], m);
	}
	return true;
}

static bool
is_wildcard(int r)
{
	return ranks[r].now->action == RECEIVE && ranks[r].now->peer == ANY;
}

static int
awaited_by(int r)
{
	const struct step *step = ranks[r].now;
	int set = 0;

	for (int m = 0; m < size && step->action <= BARRIER; m++)
		if (step->action == BARRIER
		        ? in(members[step->comm], m) && !is_at_barrier(m, step->comm)
		        : step->peer == ANY || step->peer == m)
			set |= 1 << m;
	return set;
}

/* Whether each rank of SET waits in vain as long as those of SET and of GONE do nothing. */
static bool
is_trapped(int set, int gone)
{
	for (int r = 0; r < size; r++)
		if (in(set, r) && !(is_wildcard(r) ? (awaited_by(r) & ~(set | gone)) == 0
		                                   : awaited_by(r) & (set | gone)))
			return false;
	return true;
}

static bool
is_strongly_connected(int set)
{
	for (int r = 0; r < size; r++) {
		int reached = awaited_by(r) & set;

		for (int round = 0; round < size * size; round++)
			reached |= in(reached, round % size) ? awaited_by(round % size) & set : 0;
		if (in(set, r) && reached != set)
			return false;
	}
	return true;
}

static const char *
find_verdict(int *culprit_set)
{
	int in_state[DONE + 1] = {0}, trapped = 0, culprits = 0, awaited = 0;

	for (int r = 0; r < size; r++)
		in_state[ranks[r].now->action] |= 1 << r;
	for (int set = 1; set < 1 << size; set++) {
		trapped |= is_trapped(set, in_state[DONE]) ? set : 0;
		culprits |= is_trapped(set, 0) && is_strongly_connected(set) ? set : 0;
	}
	for (int r = 0; r < size; r++)
		awaited |= !trapped || in(trapped, r) ? awaited_by(r) : 0;
	culprits |= awaited & in_state[trapped ? DONE : COMPUTE];
	*culprit_set = culprits;
	return trapped ? "deadlock" : culprits ? "stalled" : "none";
}

static void
print_verdict(void)
{
	int culprits;

	printf("# %s [", find_verdict(&culprits));
	for (int r = 0; r < size; r++)
		if (in(culprits, r))
			printf("%s%d", culprits & ((1 << r) - 1) ? "," : "", r);
	puts("]");
}

static void
print_state(int r, const char *ending)
{
	const struct step *step = ranks[r].now;

	printf("proc\trank=%d\t-\t-\t-\tsize=%d state=%s%s\n", r, size,
	       step->action == DONE ? "finalized"
	       : *ending            ? "killed"
	                            : "running",
	       ending);
	for (int comm = 0; comm < 2 && in(members[comm], r); comm++) {
		printf("comm\trank=%d\t-\t-\tc%d\tcomm=%d members=0", r, comm, comm);
		for (int m = 1; m < size; m++)
			if (in(members[comm], m))
				printf(",%d", m);
		printf("\ncoll\trank=%d\t-\t%d\tBarrier\tcomm=%d active=%d\n", r,
		       ranks[r].barriers[comm] + is_at_barrier(r, comm), comm,
		       is_at_barrier(r, comm));
	}
	if (step->action <= RECEIVE) {
		printf("msg\trank=%d\t-\t4\tpending_%s\tcomm=0 tag=0 wait=all ", r,
		       step->action == SEND ? "send" : "receive");
		printf(step->peer == ANY ? "peer=any\n" : "peer=%d\n", step->peer);
	}
}

static void
run(int rounds)
{
	for (int round = 0; round < rounds; round++)
		advance(round % size);
}

/* One rank dies first, or all are ended from outside, or one leaves no records. */
static void
end_badly(void)
{
	static const char *const first[] = {
	    " cause=signal signal=SIGSEGV died=5", " cause=signal signal=SIGKILL died=5",
	    " cause=abort status=1 died=5", " cause=error error=e died=5",
	    " cause=exit status=0 died=5"};
	static const char *const later[] = {
	    " cause=terminated signal=SIGTERM died=6", " cause=hang died=6",
	    " cause=signal signal=SIGKILL died=7", " cause=error error=lost_peer died=8"};
	enum { CRASH, KILL, LOSS } how = pick(3);
	int victim = pick(size), killer = pick(2);

	run(pick(4 * size));
	for (int r = 0; r < size; r++)
		if (how == CRASH)
			print_state(r, r == victim ? first[pick(5)] : later[pick(4)]);
		else if (how == KILL || r != victim)
			print_state(r, how == KILL ? later[killer] : "");
	run(ENOUGH_ROUNDS);
	if (how == CRASH)
		printf("# crash \\[%d\\]\n", victim);
	else
		printf("# (stalled|unknown%s) .*\n",
		       strcmp(find_verdict(&victim), "deadlock") == 0 ? "|deadlock" : "");
}

int
main(int argc, char **argv)
{
	CHECK(argc == 2 || argc == 3);
	*random_state() = (uint64_t)argument(argv, 1);
	write_programs();
	if (argc == 3) {
		end_badly();
		return 0;
	}
	run(ENOUGH_ROUNDS);
	print_verdict();
	for (int r = 0; r < size; r++)
		print_state(r, "");
	return 0;
}
