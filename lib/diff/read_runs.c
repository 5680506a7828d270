/* Reads the runs, and checks that each is complete. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "diff/measured_paths.h"
#include "diff/read_runs.h"
#include "diff/run_costs.h"
#include "profile/read_costs.h"

/* Returns whether the comparison may go on. */
static bool
note_gap(struct rp_runs *self, const struct rp_run *run, const struct rp_intake *intake,
         const struct rp_rankset *ranks, const char *what)
{
	struct rp_buf phrase = {0};

	if (!ranks->n)
		return true;
	rp_rankset_phrase(&phrase, ranks, RP_USUAL_RANGES);
	rp_error("%s: incomplete run: %s %s", run->name, rp_buf_cstr(&phrase), what);
	rp_buf_free(&phrase);
	self->incomplete = true;
	return intake->accept_partial;
}

static bool
check_ranks(struct rp_runs *self, struct rp_run *run, const struct rp_profile *profile,
            const struct rp_intake *intake)
{
	static const char *const endings[RP_STATES] = {[RP_RUNNING] = "had not ended",
	                                               [RP_STOPPED] = "had stopped",
	                                               [RP_KILLED] = "got killed",
	                                               [RP_UNREADABLE] = "could not be read"};
	struct rp_rankset missing = {0};
	struct rp_rank_status status;
	bool ok;

	rp_rank_status_take(&status, profile->procs);
	rp_rank_status_missing(&status, &run->ranks, &missing);
	ok = note_gap(self, run, intake, &missing, "left no records");
	for (int state = 0; state < RP_STATES; state++)
		if (endings[state])
			ok &= note_gap(self, run, intake, &status.in_state[state], endings[state]);
	rp_probe_gaps_find(&run->gaps, &status);
	run->has_procs = status.has_procs;
	run->finalized = status.in_state[RP_FINALIZED].n > 0;
	rp_rankset_add_set(&run->exited, &status.in_state[RP_EXITED]);
	rp_rankset_subtract(rp_rankset_tidy(&run->exited), &run->gaps.unseen);
	rp_rankset_free(&missing);
	rp_rank_status_free(&status);
	return ok;
}

static bool
read_run(struct rp_runs *self, char *name, struct rp_intake *intake)
{
	struct rp_profile_options folding = {.places = self->options.places,
	                                     .metric = self->options.metric,
	                                     .over_ranks = true,
	                                     .counts_from_stats = self->options.by == RP_BY_MAX};
	struct rp_run *run = RP_PUSH(self->all);
	struct rp_profile *profile;
	struct rp_reader *in;
	bool ok;

	*run = (struct rp_run){.name = strcmp(name, "-") == 0 ? "stdin" : name};
	memset(intake->seen, 0, sizeof(intake->seen));
	in = rp_reader_open(intake, &name, 1);
	profile = rp_profile_read(in, &folding);
	self->incomplete |= intake->incomplete > 0;
	if (profile &&
	    self->options.metric == rp_default_metric) /* The other runs need the same. */
		self->options.metric = self->chosen_metric =
		    rp_strdup(rp_str(profile->only_metric ? profile->only_metric : "time"));
	ok = profile &&
	     (!intake->repeated ||
	      rp_error("%s has the records of one process twice; it may be two runs mixed together",
	               run->name)) &&
	     !intake->failed && (!intake->incomplete || intake->accept_partial) &&
	     rp_run_measure(self, run, profile, intake) && check_ranks(self, run, profile, intake);
	rp_profile_destroy(profile);
	rp_reader_close(in);
	return ok;
}

/* What only the other runs can show: that this is an MPI program, or has ranks without gaps. */
static bool
check_among_others(struct rp_runs *self, const struct rp_run *run, const struct rp_intake *intake,
                   bool same_ranks)
{
	struct rp_rankset gaps = {0};
	bool uses_mpi = run->left_in_mpi, ok;

	for (size_t i = 0; i < self->all.n; i++)
		uses_mpi |= self->all.v[i].finalized;
	if (!run->has_procs && !same_ranks) {
		rp_rankset_add(&gaps, 0, run->ranks.v[run->ranks.n - 1].last);
		rp_rankset_subtract(&gaps, &run->ranks);
	}
	ok =
	    note_gap(self, run, intake, &gaps, "left no records") &&
	    (!uses_mpi || note_gap(self, run, intake, &run->exited, "exited without MPI_Finalize"));
	rp_rankset_free(&gaps);
	return ok;
}

static bool
check_together(struct rp_runs *self, const struct rp_intake *intake)
{
	const struct rp_run *first = self->all.v;
	size_t other = 0; /* a run whose ranks are not those of the first */

	self->by_rank = true;
	for (size_t i = 0; i < self->all.n; i++) {
		const struct rp_run *run = &self->all.v[i];

		if (!other && rp_rankset_compare(&run->ranks, &first->ranks) != 0)
			other = i;
		self->by_rank &= !other && !run->has_stats;
	}
	for (size_t i = 0; i < self->all.n; i++)
		if (!check_among_others(self, &self->all.v[i], intake, !other))
			return false;
	if (other && !self->incomplete && !self->options.any_ranks)
		rp_warn("the runs have different numbers of ranks: %" PRId64 " in %s, %" PRId64
		        " in %s",
		        rp_rankset_count(&first->ranks), first->name,
		        rp_rankset_count(&first[other].ranks), first[other].name);
	return true;
}

static void
choose_level(struct rp_runs *self)
{
	bool all_have_functions = true;
	double rate = 0;

	for (const struct rp_run *run = self->all.v; run < self->all.v + self->all.n; run++) {
		all_have_functions &= run->has_functions || run->sample_rate;
		if (run->sample_rate && (!rate || run->sample_rate < rate))
			rate = run->sample_rate;
	}
	if ((self->hides_functions = rate && !all_have_functions))
		rp_keep_measured_paths(self);
	else
		self->sample_rate = rate;
}

bool
rp_runs_read(struct rp_runs *runs, const rp_run_names names[RP_SIDES],
             const struct rp_runs_options *options, struct rp_intake *intake)
{
	*runs = (struct rp_runs){.options = *options,
	                         .paths = rp_tree_create(),
	                         .metrics = rp_table_create(1),
	                         .count = {names[RP_BASE].n, names[RP_NEW].n},
	                         .is_count = rp_metric_is_count(options->metric)};
	for (int side = 0; side < RP_SIDES; side++)
		for (size_t i = 0; i < names[side].n; i++)
			if (!read_run(runs, names[side].v[i], intake))
				return false;
	choose_level(runs);
	return check_together(runs, intake);
}

void
rp_runs_free(struct rp_runs *runs)
{
	for (struct rp_run *run = runs->all.v; runs->all.n > 0; runs->all.n--, run++) {
		for (size_t i = 0; i < run->classes.n; i++)
			rp_rankset_free(&run->classes.v[i].ranks);
		rp_rankset_free(&run->ranks);
		rp_rankset_free(&run->exited);
		rp_probe_gaps_free(&run->gaps);
		free(run->costs.v);
		free(run->classes.v);
		free(run->rank_costs.v);
	}
	free(runs->all.v);
	free(runs->chosen_metric);
	if (runs->metrics)
		rp_table_destroy(runs->metrics);
	rp_tree_destroy(runs->paths);
	rp_buf_free(&runs->unit);
}
