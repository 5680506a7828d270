/* Puts verdicts and findings into words. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "deadlock/sentences.h"

const char *const rp_verdict_names[] = {"none", "stalled", "deadlock", "mismatch"};

const char *
rp_verdict_meaning(const struct rp_verdict *verdict)
{
	static const char *const meanings[] = {
	    [RP_NO_FINDING] = "no rank is held up",
	    [RP_STALLED] = "ranks are held up by others that may yet go on",
	    [RP_DEADLOCK] = "ranks wait for one that has finished",
	    [RP_MISMATCH] = "members of a communicator disagree on a collective"};

	return verdict->kind == RP_DEADLOCK && verdict->has_cycle
	           ? "ranks wait for each other in a cycle"
	           : meanings[verdict->kind];
}

/* Adds BEFORE and the escaped TEXT, unless that is empty. */
static void
add_field(struct rp_buf *out, const char *before, struct rp_str text)
{
	rp_buf_adds(out, text.n ? before : "");
	rp_show(out, text);
}

static void
add_op(struct rp_buf *out, const struct rp_finding *finding, const struct rp_mpi_op *op)
{
	if (finding->kind == RP_MISMATCH_SIDE) {
		rp_buf_printf(out, "collective %" PRId64 " is ", finding->number);
		rp_show(out, op->call);
		if (op->root != RP_ANY)
			rp_buf_printf(out, " with root %" PRId64, op->root);
		add_field(out, " by ", op->reduction);
	} else if (rp_op_is_point_to_point(op)) {
		rp_buf_adds(out, op->kind == RP_RECEIVE_OP ? "a receive" : "a send");
		if (op->peer == RP_ANY)
			rp_buf_adds(out, " from any rank");
		else if (!finding->ignores_peer)
			rp_buf_printf(out, " %s rank %" PRId64,
			              op->kind == RP_RECEIVE_OP ? "from" : "to", op->peer);
		if (op->tag != RP_ANY)
			rp_buf_printf(out, " with tag %" PRId64, op->tag);
	} else {
		if (op->kind != RP_UNFOLLOWED_OP)
			rp_buf_printf(out,
			              op->is_message ? "collective %" PRId64 ", "
			                             : "call %" PRId64 " to ",
			              finding->number);
		rp_show(out, op->call);
	}
	if (op->comm) {
		rp_buf_adds(out, " on ");
		rp_buf_add(out, rp_buf_str(&op->comm->label));
	}
	add_field(out, " at ", op->site);
}

static void
describe(struct rp_buf *out, const struct rp_finding *finding)
{
	static const char *const endings[] = {
	    [RP_WAITS_IN_OP] = "",
	    [RP_IN_UNFOLLOWED_CALL] = ", a call whose waiting is not followed",
	    [RP_MISMATCH_SIDE] = "",
	    [RP_TAGS_DIFFER] = ": the tags differ",
	    [RP_COMMS_DIFFER] = ": the communicators differ",
	    [RP_COMPUTES] = "computing",
	    [RP_COMPUTES_IN_THREAD] = "computing, in a thread that could call MPI",
	    [RP_COMPUTED_UNTIL_KILLED] = "computing when the process ended",
	    [RP_WAS_STOPPED] = "stopped",
	    [RP_GAVE_NO_DATA] = "gave no data",
	    [RP_ENTERED_FINALIZE] = "entered MPI_Finalize",
	    [RP_HAS_EXITED] = "exited"};

	if (finding->kind == RP_WAITS_IN_OP || finding->kind == RP_IN_UNFOLLOWED_CALL)
		rp_buf_adds(out, "in ");
	if (finding->op)
		add_op(out, finding, finding->op);
	if (finding->other) {
		rp_buf_adds(out, "; ");
		rp_rankset_phrase(out, &finding->other->ranks, RP_USUAL_RANGES);
		rp_buf_adds(out, finding->other->kind == RP_SENT_OP ? " last made " : " posted ");
		add_op(out, finding, finding->other);
	}
	rp_buf_adds(out, endings[finding->kind]);
}

static int
compare_sentences(const void *a, const void *b)
{
	const struct rp_sentence *x = a, *y = b;
	int order = y->finding->is_culprit - x->finding->is_culprit;

	order = order ? order : rp_rankset_compare(&x->finding->ranks, &y->finding->ranks);
	return order ? order : rp_str_compare(x->what, y->what);
}

struct rp_sentences
rp_describe_findings(const struct rp_table *findings)
{
	size_t n = rp_table_count(findings);
	struct rp_sentences all = {rp_alloc(n, sizeof(*all.v)), n, {0}};
	struct rp_buf what = {0};

	for (size_t i = 0; i < n; i++, what.n = 0) {
		describe(&what, all.v[i].finding = rp_table_at(findings, i));
		all.v[i].what = rp_arena_copy(&all.text, rp_buf_str(&what));
	}
	qsort(all.v, n, sizeof(*all.v), compare_sentences);
	rp_buf_free(&what);
	return all;
}

void
rp_sentences_free(struct rp_sentences *sentences)
{
	free(sentences->v);
	rp_arena_free(&sentences->text);
}
