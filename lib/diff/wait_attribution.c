/* Marks the MPI calls that only wait longer, and finds the work that they wait for. */
#include <math.h>

#include "diff/wait_attribution.h"

/* By how much work outside MPI grew, each path on the rank where it grew most. */
struct work {
	double blamed;  /* in the paths that are worse */
	double allowed; /* in those that keep to a limit of their own */
	double most;    /* in any one path */
};

struct finder {
	struct rp_comparison *result;
	const struct rp_repeated_runs *repeats;
	const struct rp_limits *limits;
	const struct rp_tree *paths;
};

static double
growth_of(const struct finder *self, uint32_t node)
{
	return fmax(rp_growth(rp_repeated_runs_growth(self->repeats, node)), 0);
}

static struct work
measure_work(const struct finder *self)
{
	struct work *below = rp_alloc(rp_tree_size(self->paths), sizeof(*below)), whole;

	for (uint32_t i = rp_tree_size(self->paths); i-- > 0;) {
		const struct rp_change *change =
		    &self->result->changes[self->result->steps[i].node];
		struct work *own = &below[change->node],
		            *parent = &below[rp_tree_parent(self->paths, change->node)];
		double growth = growth_of(self, change->node);

		own->most = fmax(own->most, growth);
		if (change->blame == RP_WORSE && !change->in_mpi)
			own->blamed = fmax(own->blamed + rp_growth(change->shown), growth);
		if (i == 0)
			break;
		if (!own->blamed && rp_limit_starts_at(self->limits, change->node))
			own->allowed = growth;
		parent->blamed += own->blamed;
		parent->allowed += own->allowed;
		parent->most = fmax(parent->most, own->most);
	}
	whole = below[RP_ROOT];
	free(below);
	return whole;
}

/* Blames the deepest path whose work grew by AMOUNT; of several, the one that grew most. */
static void
name_cause(const struct finder *self, double amount)
{
	bool *found_below = rp_alloc(rp_tree_size(self->paths), sizeof(bool));
	struct rp_change *cause = NULL;

	for (uint32_t i = rp_tree_size(self->paths); i-- > 0;) {
		uint32_t node = self->result->steps[i].node;
		double growth = growth_of(self, node);

		if (!found_below[node] && growth >= amount &&
		    (!cause || growth >= growth_of(self, cause->node)))
			cause = &self->result->changes[node];
		found_below[rp_tree_parent(self->paths, node)] |=
		    found_below[node] || growth >= amount;
	}
	if (cause && (cause->blame == RP_UNBLAMED || cause->blame == RP_UNCERTAIN)) {
		cause->blame = RP_CAUSE;
		cause->figure = cause->has_children ? RP_WORK : RP_TOTAL;
		cause->shown = rp_repeated_runs_growth(self->repeats, cause->node);
		cause->p = 0;
	}
	free(found_below);
}

/* A call that also grew on the rank that waits least has itself become slower. */
static void
judge_call(const struct finder *self, struct rp_change *call, struct work work)
{
	struct rp_before_after least =
	    rp_repeated_runs_figure(self->repeats, call->node, RP_LEAST, RP_BY_RUN);
	double growth = rp_growth(call->shown);

	call->follows = growth / 2 <= fmax(fmax(work.blamed, work.allowed), work.most);
	if (!call->follows || rp_growth(least) >= growth / 2)
		return;
	call->blame =
	    rp_limit_is_reached(rp_limit_of(self->limits, call->node), growth - work.allowed,
	                        call->shown.was, self->result->length.was)
	        ? RP_WAITING
	        : RP_IGNORED;
}

void
rp_find_waiting(struct rp_comparison *comparison, const struct rp_repeated_runs *repeats,
                const struct rp_limits *limits)
{
	struct finder self = {comparison, repeats, limits, comparison->runs->paths};
	struct work work = measure_work(&self);
	double longest = 0;

	for (uint32_t node = 0; node < rp_tree_size(self.paths); node++) {
		struct rp_change *change = &comparison->changes[node];

		if (change->blame == RP_WORSE && change->in_mpi)
			judge_call(&self, change, work);
		if (change->blame == RP_WAITING)
			longest = fmax(longest, rp_growth(change->shown));
	}
	if (longest / 2 > work.blamed)
		name_cause(&self, longest / 2);
}
