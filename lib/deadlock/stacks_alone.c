/* Follows each rank through the snapshots: does it stay inside one MPI call, or outside MPI? */
#include "deadlock/stacks_alone.h"
#include "base/hashtable.h"
#include "record/mpi_calls.h"

struct motion {
	struct rp_rankset ever_inside; /* some snapshot shows them in MPI */
	struct rp_rankset moved;       /* they have entered or left a call that is no poll */
	size_t snapshots;
};

static bool
polls(const struct rp_location *where)
{
	const struct rp_mpi_call *call = rp_mpi_call_find(where->call);

	return call && call->polls;
}

/* What the snapshots show of one place in MPI. */
struct sightings {
	struct rp_rankset ever;
	RP_ARRAY(const struct rp_merged_record *) stacks;
};

/* A rank has moved if it is at a place in some snapshot of it, and not in another. */
static void
find_moved(struct motion *motion, struct sightings *place, const struct rp_table *snapshots)
{
	for (size_t i = 0; i < rp_table_count(snapshots); i++) {
		const struct rp_rankset *seen = rp_table_at(snapshots, i);
		struct rp_rankset absent = {0}, present = {0};

		for (size_t j = 0; j < place->stacks.n; j++)
			if (rp_str_equal(RP_KEY(place->stacks.v[j]->says.snap), rp_table_key(seen)))
				rp_rankset_add_set(&present, &place->stacks.v[j]->ranks);
		rp_rankset_add_set(&absent, rp_rankset_tidy(&place->ever));
		rp_rankset_intersect(&absent, seen);
		rp_rankset_subtract(&absent, rp_rankset_tidy(&present));
		rp_rankset_take(&motion->moved, &absent);
		rp_rankset_free(&present);
	}
}

static void
find_motion(struct motion *motion, const struct rp_mpi_state *state)
{
	struct rp_merged_record_list stacks = rp_merged_records_of(state->records, RP_STACK);
	struct rp_table *snapshots = rp_table_create(sizeof(struct rp_rankset)),
	                *places = rp_table_create(sizeof(struct sightings));

	for (size_t i = 0; i < stacks.n; i++) {
		const struct rp_merged_record *stack = stacks.v[i];
		const struct rp_location *where = rp_locate(state->locations, stack->says.path);
		struct sightings *place;

		rp_rankset_add_set(rp_table_put(snapshots, RP_KEY(stack->says.snap), NULL),
		                   &stack->ranks);
		if (!where || !where->communicates)
			continue;
		rp_rankset_add_set(&motion->ever_inside, &stack->ranks);
		if (polls(where))
			continue;
		place = rp_table_put(places, where->call.n ? where->path : where->user.place, NULL);
		rp_rankset_add_set(&place->ever, &stack->ranks);
		*RP_PUSH(place->stacks) = stack;
	}
	motion->snapshots = rp_table_count(snapshots);
	for (size_t i = 0; i < motion->snapshots; i++)
		rp_rankset_tidy(rp_table_at(snapshots, i));
	for (size_t i = 0; i < rp_table_count(places); i++) {
		struct sightings *place = rp_table_at(places, i);

		find_moved(motion, place, snapshots);
		rp_rankset_free(&place->ever);
		free(place->stacks.v);
	}
	for (size_t i = 0; i < motion->snapshots; i++)
		rp_rankset_free(rp_table_at(snapshots, i));
	rp_rankset_tidy(&motion->ever_inside);
	rp_table_destroy(snapshots);
	rp_table_destroy(places);
}

/* Adds the ranks of the class that no snapshot shows in MPI. */
static void
add_outside(struct rp_rankset *outside, const struct rp_rank_class *class,
            const struct motion *motion)
{
	struct rp_rankset ranks = {0};

	if (!class->stacks.n)
		return;
	rp_rankset_add_set(&ranks, &class->ranks);
	rp_rankset_subtract(&ranks, &motion->ever_inside);
	rp_rankset_take(outside, &ranks);
}

/* One look at a healthy job also finds ranks outside MPI, so then they must be the exception. */
static bool
hold_up_the_rest(const struct rp_rankset *outside, const struct motion *motion)
{
	int64_t inside = rp_rankset_count(&motion->ever_inside);

	return inside && !motion->moved.n &&
	       (motion->snapshots > 1 || rp_rankset_count(outside) <= inside);
}

void
rp_judge_stacks(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	const struct rp_rankset *stopped = &state->status.in_state[RP_STOPPED];
	struct rp_rankset *culprits = &verdict->culprits;
	struct motion motion = {0};

	find_motion(&motion, state);
	verdict->snapshots = motion.snapshots;
	verdict->ranks_move = motion.moved.n > 0;
	for (size_t i = 0; i < state->classes.n; i++)
		add_outside(culprits, &state->classes.v[i], &motion);
	if (!hold_up_the_rest(rp_rankset_tidy(culprits), &motion))
		rp_rankset_clear(culprits);
	/* A debugger that stops all ranks does not make them culprits. */
	if (rp_rankset_count(stopped) < rp_rankset_count(&state->status.ranks))
		rp_rankset_add_set(culprits, stopped);
	rp_rankset_tidy(culprits);
	for (size_t i = 0; i < state->classes.n; i++) {
		struct rp_rank_class class = state->classes.v[i];

		class.ranks = (struct rp_rankset){0};
		rp_rankset_add_set(&class.ranks, &state->classes.v[i].ranks);
		rp_rankset_intersect(&class.ranks, culprits);
		if (class.ranks.n)
			rp_add_activity(verdict, verdict->waits, &class, true);
		rp_rankset_free(&class.ranks);
	}
	if (culprits->n)
		verdict->kind = RP_STALLED;
	rp_rankset_free(&motion.ever_inside);
	rp_rankset_free(&motion.moved);
}

const struct rp_finding *
rp_find_odd_place(const struct rp_table *places)
{
	const struct rp_finding *odd = NULL;
	int64_t fewest = INT64_MAX;
	size_t count = 0;

	for (size_t i = 0; i < rp_table_count(places); i++) {
		const struct rp_finding *place = rp_table_at(places, i);
		int64_t size = rp_rankset_count(&place->ranks);

		if (!place->op || place->op->thread > 0)
			continue;
		odd = size < fewest ? place : size == fewest ? NULL : odd;
		fewest = RP_MIN(fewest, size);
		count++;
	}
	return count > 1 ? odd : NULL;
}
