#include "deadlock/verdict.h"
#include "base/hashtable.h"

const char *const rp_verdict_names[] = {"none", "stalled", "deadlock", "mismatch"};

const char *
rp_verdict_meaning(const struct rp_verdict *verdict)
{
	switch (verdict->kind) {
	case RP_MISMATCH:
		return "members of a communicator disagree on a collective";
	case RP_DEADLOCK:
		return verdict->has_cycle ? "ranks wait for each other in a cycle"
		                          : "ranks wait for one that has finished";
	case RP_STALLED:
		return "ranks are held up by others that may yet go on";
	default:
		return "no rank is held up";
	}
}

void
rp_show_where(struct rp_buf *out, const struct rp_mpi_op *fact)
{
	if (fact->comm) {
		rp_buf_adds(out, " on ");
		rp_show_comm(out, fact->comm);
	}
	if (fact->site.n) {
		rp_buf_adds(out, " at ");
		rp_show(out, fact->site);
	}
}

struct rp_finding *
rp_note_finding(struct rp_table *findings, struct rp_buf *words, const struct rp_rankset *ranks,
                bool is_culprit)
{
	struct rp_finding *finding;

	/* A culprit must not merge with those who do the same behind it; the key's text ends before
	 * this. */
	if (is_culprit)
		rp_buf_addc(words, '\0');
	finding = rp_table_put(findings, rp_buf_str(words), NULL);
	finding->is_culprit = is_culprit;
	rp_rankset_add_set(&finding->ranks, ranks);
	words->n = 0;
	return finding;
}

static int
compare_findings(const void *a, const void *b)
{
	const struct rp_finding *x = a, *y = b;
	int order = x->is_culprit != y->is_culprit ? RP_COMPARE(y->is_culprit, x->is_culprit)
	                                           : rp_rankset_compare(&x->ranks, &y->ranks);

	return order ? order : rp_str_compare(rp_table_key(a), rp_table_key(b));
}

struct rp_finding **
rp_findings_sorted(const struct rp_table *findings)
{
	return (struct rp_finding **)rp_table_sorted(findings, compare_findings);
}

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
	*verdict = (struct rp_verdict){.mismatches = rp_table_create(sizeof(struct rp_finding)),
	                               .waits = rp_table_create(sizeof(struct rp_finding)),
	                               .near_misses = rp_table_create(sizeof(struct rp_finding))};
	for (size_t i = 0; i < state->classes.n; i++)
		if (state->classes.v[i].liveness == RP_NO_DATA)
			rp_rankset_add_set(&verdict->without_data, &state->classes.v[i].ranks);
	rp_find_mismatches(verdict, state);
	rp_find_waits(verdict, state);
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
	rp_rankset_free(&verdict->culprits);
	rp_rankset_free(&verdict->without_data);
}
