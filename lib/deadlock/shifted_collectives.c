/*
 * Aligns each group's history with that of the largest group, allowing one gap. Members may call a
 * collective from different places, so a gap counts only if it explains the trouble.
 */
#include "deadlock/shifted_collectives.h"
#include "deadlock/collective_history.h"

/* The probe keeps no more. */
enum { MOST_COMPARED = 64 };

/* From collective `number` on, one history has `length` calls that the other lacks. */
struct gap {
	int64_t number, length;
	int gain; /* how many more calls pair up with the gap than without */
};

static int64_t
last_number(const struct rp_history *history)
{
	return history->calls.v[history->calls.n - 1]->number;
}

static bool
pair_up(const struct rp_history *longer, const struct rp_history *shorter, int64_t number,
        int64_t shift)
{
	const struct rp_mpi_op *a = rp_history_at(longer, number + shift),
	                       *b = rp_history_at(shorter, number);

	return a && b && rp_is_same_step(a, b);
}

/* The best gap among the numbers from FIRST to LAST. Its gain is 0 if there is none. */
static struct gap
find_gap(const struct rp_history *longer, const struct rp_history *shorter, int64_t first,
         int64_t last)
{
	struct gap best = {0};

	for (int64_t length = 1; length < MOST_COMPARED; length++) {
		int64_t end = RP_MIN(last_number(longer) - length, last_number(shorter));
		int gain = 0;

		if (end < first || !pair_up(longer, shorter, end, length))
			continue;
		for (int64_t number = RP_MIN(last_number(longer), last_number(shorter));
		     number >= first; number--) {
			bool shifted = pair_up(longer, shorter, number, length),
			     unshifted = pair_up(longer, shorter, number, 0);

			gain += shifted - unshifted;
			if (shifted && !unshifted && number <= last && gain > best.gain &&
			    rp_history_at(longer, number))
				best = (struct gap){number, length, gain};
		}
	}
	return best;
}

/* How GROUP differs from the largest one: a positive length means that it made extra calls. */
static struct gap
compare(const struct rp_history *group, const struct rp_history *largest,
        struct rp_collective_trouble trouble, bool *is_ambiguous)
{
	int64_t last = RP_MIN(last_number(group), last_number(largest)),
	        first = RP_MAX(1, last - MOST_COMPARED + 1),
	        ahead = last_number(group) - last_number(largest);
	int64_t limit = trouble.mismatch ? trouble.mismatch : last;
	struct gap extra = find_gap(group, largest, first, limit),
	           skipped = find_gap(largest, group, first, limit);

	skipped.length = -skipped.length;
	*is_ambiguous |= extra.gain && skipped.gain;
	if (trouble.mismatch)
		return extra.gain > skipped.gain || (extra.gain == skipped.gain && ahead > 0)
		           ? extra
		           : skipped;
	/* Those that made more calls are the ones that are left waiting. */
	return ahead > 0 ? extra : ahead < 0 ? skipped : (struct gap){0};
}

static const struct rp_history *
largest_of(const rp_histories *histories)
{
	const struct rp_history *largest = histories->v;
	int64_t most = 0;

	for (size_t i = 0; i < histories->n; i++)
		if (rp_rankset_count(&histories->v[i].ranks) > most)
			most = rp_rankset_count(&(largest = &histories->v[i])->ranks);
	return largest;
}

/*
 * Whether the history reaches back to before the gap. If not, the gap only marks where the history
 * begins, and the call that caused it is older.
 */
static bool
was_in_step(const struct rp_history *group, const struct rp_history *largest, struct gap gap)
{
	const struct rp_history *longer = gap.length > 0 ? group : largest,
	                        *shorter = gap.length > 0 ? largest : group;
	int64_t number = gap.number - 1;

	while (pair_up(longer, shorter, number, 0) &&
	       pair_up(longer, shorter, number, llabs(gap.length)))
		number--;
	return number <= 0 || pair_up(longer, shorter, number, 0);
}

static const struct rp_location *
location_at(const struct rp_history *history, int64_t number)
{
	const struct rp_mpi_op *op = rp_history_at(history, number);

	return op ? op->where : NULL;
}

static void
add_sides(struct rp_verdict *verdict, const rp_histories *histories, const struct gap *gaps,
          bool is_tie)
{
	const struct rp_history *largest = largest_of(histories);
	size_t first = 0;

	for (size_t i = 0; i < histories->n; i++)
		if (gaps[i].gain && (!gaps[first].gain || gaps[i].number < gaps[first].number))
			first = i;
	for (size_t i = 0; i < histories->n; i++) {
		const struct rp_history *group = &histories->v[i];
		int64_t number = gaps[gaps[i].gain ? i : first].number;
		struct rp_finding side = {
		    RP_MISMATCH_SIDE, is_tie || gaps[i].gain, .op = rp_history_at(group, number),
		    .number = number,
		    .compared = location_at(gaps[i].gain ? largest : &histories->v[first], number)};

		if (gaps[i].gain && !was_in_step(group, largest, gaps[i])) {
			side.kind = RP_OUT_OF_STEP;
		} else if (gaps[i].gain && gaps[i].length > 0) {
			side.kind = RP_EXTRA_COLLECTIVE;
		} else if (gaps[i].gain) {
			side.kind = RP_SKIPPED_COLLECTIVE;
			side.other = rp_history_at(largest, number);
		}
		if (side.op)
			rp_add_finding(verdict, verdict->mismatches, side, &group->ranks);
	}
}

/* Whether a plain comparison of the collective that is known to differ would say as much. */
static bool
adds_nothing(const rp_histories *histories, const struct gap *gaps, int64_t mismatch)
{
	for (size_t i = 0; i < histories->n; i++)
		if (gaps[i].gain && (gaps[i].number != mismatch ||
		                     rp_history_at(&histories->v[i], mismatch)->where))
			return false;
	return true;
}

bool
rp_find_shift(struct rp_verdict *verdict, const struct rp_comm *comm,
              struct rp_collective_trouble trouble)
{
	rp_histories histories = {0};
	const struct rp_history *largest;
	struct gap *gaps;
	int64_t shifted = 0, others = 0;
	bool is_ambiguous = false, found;

	if (!comm->pasts.n || (!trouble.mismatch && !trouble.is_stuck))
		return false;
	rp_histories_of(&histories, comm);
	gaps = rp_alloc(histories.n, sizeof(*gaps));
	largest = largest_of(&histories);
	for (size_t i = 0; i < histories.n; i++) {
		if (&histories.v[i] != largest)
			gaps[i] = compare(&histories.v[i], largest, trouble, &is_ambiguous);
		*(gaps[i].gain ? &shifted : &others) += rp_rankset_count(&histories.v[i].ranks);
	}
	/* Ranks that take turns between two places look shifted in a deadlock of any other cause.
	 */
	found =
	    shifted && !adds_nothing(&histories, gaps, trouble.mismatch) &&
	    (trouble.mismatch || trouble.waits_for_finished || (shifted < others && !is_ambiguous));
	if (found)
		add_sides(verdict, &histories, gaps, shifted >= others);
	rp_histories_free(&histories);
	free(gaps);
	return found;
}
