/* Runs the analyses of a stuck job, and owns their findings. */
#include "deadlock/verdict.h"
#include "base/hashtable.h"
#include "deadlock/collective_mismatch.h"
#include "deadlock/wait_for.h"

static void
tidy_findings(struct rp_table *findings)
{
	for (size_t i = 0; i < rp_table_count(findings); i++) {
		struct rp_finding *finding = rp_table_at(findings, i);

		rp_rankset_tidy(&finding->ranks);
		rp_rankset_tidy(&finding->awaited);
	}
}

void
rp_judge(struct rp_verdict *verdict, const struct rp_mpi_state *state)
{
	*verdict = (struct rp_verdict){.state = state,
	                               .mismatches = rp_table_create(sizeof(struct rp_finding)),
	                               .waits = rp_table_create(sizeof(struct rp_finding)),
	                               .near_misses = rp_table_create(sizeof(struct rp_finding))};
	for (size_t i = 0; i < state->classes.n; i++)
		if (state->classes.v[i].liveness == RP_NO_DATA)
			rp_rankset_add_set(&verdict->without_data, &state->classes.v[i].ranks);
	rp_find_mismatches(verdict);
	rp_find_waits(verdict);
	rp_rankset_tidy(&verdict->culprits);
	rp_rankset_tidy(&verdict->without_data);
	tidy_findings(verdict->mismatches);
	tidy_findings(verdict->waits);
	tidy_findings(verdict->near_misses);
}

static void
free_findings(struct rp_table *findings)
{
	for (size_t i = 0; i < rp_table_count(findings); i++) {
		struct rp_finding *finding = rp_table_at(findings, i);

		rp_rankset_free(&finding->ranks);
		rp_rankset_free(&finding->awaited);
	}
	rp_table_destroy(findings);
}

void
rp_verdict_free(struct rp_verdict *verdict)
{
	free_findings(verdict->mismatches);
	free_findings(verdict->waits);
	free_findings(verdict->near_misses);
	rp_buf_free(&verdict->key);
	rp_rankset_free(&verdict->culprits);
	rp_rankset_free(&verdict->without_data);
}
