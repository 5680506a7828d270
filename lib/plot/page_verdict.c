/* Draws the page's verdict on a hang or a crash, the faulting stack, and the chain of waits. */
#include "base/hashtable.h"
#include "deadlock/sentences.h"
#include "plot/pictures.h"

enum { MOST_FINDINGS = 24, FINDING_BYTES = 1000, MOST_FRAMES = 40, FRAME_BYTES = 280 };

static void
draw_ranks_line(struct rp_markup *doc, const char *before, const struct rp_rankset *ranks)
{
	if (!ranks->n)
		return;
	rp_rank_status_phrase(&doc->text, &doc->data->state.status, ranks, RP_USUAL_RANGES);
	rp_limit_text(doc, 0, FINDING_BYTES);
	rp_put_between(doc, before, "</b></p>\n");
}

static void
draw_first_deaths(struct rp_markup *doc)
{
	struct rp_sentences deaths = rp_describe_findings(doc->data->verdict.deaths);

	for (size_t i = 0; i < RP_MIN(deaths.n, MOST_FINDINGS) && deaths.v[i].finding->is_culprit;
	     i++) {
		rp_rankset_phrase(&doc->text, &deaths.v[i].finding->ranks, RP_USUAL_RANGES);
		rp_words(doc, ": %s", deaths.v[i].what.p);
		rp_limit_text(doc, 0, FINDING_BYTES);
		rp_put_between(doc, "<p class=\"name\">", "</p>\n");
	}
	rp_sentences_free(&deaths);
}

static void
draw_fault_stack(struct rp_markup *doc)
{
	struct rp_buf lines = {0};

	rp_put(doc, "<h3>Stack of rank [%d], innermost first</h3>\n<ol class=\"stack\">\n",
	       doc->data->verdict.first_dead);
	rp_add_fault_stack(&lines, &doc->data->verdict, "", MOST_FRAMES);
	for (struct rp_str left = rp_buf_str(&lines); left.n;) {
		rp_buf_add(&doc->text, rp_str_cut(&left, '\n'));
		rp_limit_text(doc, 0, FRAME_BYTES);
		rp_put_between(doc, "<li class=\"name\">", "</li>\n");
	}
	rp_put(doc, "</ol>\n");
	rp_buf_free(&lines);
}

void
rp_draw_verdict(struct rp_markup *doc)
{
	const struct rp_verdict *verdict = &doc->data->verdict;

	rp_put(doc, "<div class=\"verdict %s\"><h2>%s: %s</h2>\n", rp_verdict_names[verdict->kind],
	       rp_verdict_title(verdict), rp_verdict_meaning(verdict));
	draw_ranks_line(doc, "<p>Culprits: <b>", &verdict->culprits);
	draw_first_deaths(doc);
	if (verdict->signal.n && verdict->kind != RP_CRASH) {
		rp_label_name(doc, verdict->signal);
		rp_put_between(doc, "<p>The job was ended from outside by ", ".</p>\n");
	}
	draw_ranks_line(doc, "<p>No data from <b>", &verdict->without_data);
	if (rp_verdict_advice(verdict)) {
		rp_buf_adds(&doc->text, rp_verdict_advice(verdict));
		rp_put_between(doc, "<p>", "</p>\n");
	}
	rp_put(doc, "</div>\n");
	if (verdict->fault)
		draw_fault_stack(doc);
}

/* The script draws an arrow to each of the SHOWN findings that data-awaits lists. */
static void
draw_finding(struct rp_markup *doc, const struct rp_sentence *shown, size_t count, size_t index)
{
	const struct rp_finding *finding = shown[index].finding;

	rp_put(doc, "<li%s data-awaits=\"", finding->is_culprit ? " class=\"culprit\"" : "");
	for (size_t i = 0; i < count; i++)
		if (rp_rankset_meets(&finding->awaited, &shown[i].finding->ranks))
			rp_put(doc, "%zu ", i);
	rp_rankset_phrase(&doc->text, &finding->ranks, RP_USUAL_RANGES);
	rp_put_between(doc, "\"><span class=\"who\"><b>", "</b>");
	rp_put(doc, "%s</span>",
	       finding->is_culprit ? " <span class=\"badge\">culprit</span>" : "");
	rp_buf_add(&doc->text, shown[index].what);
	rp_limit_text(doc, 0, FINDING_BYTES);
	rp_put_between(doc, " <span class=\"name\">", "</span>");
	if (finding->awaited.n) {
		rp_rankset_phrase(&doc->text, &finding->awaited, RP_USUAL_RANGES);
		rp_put_between(doc, " <span class=\"whom\">waiting for <b>", "</b></span>");
	}
	rp_put(doc, "</li>\n");
}

static void
draw_findings(struct rp_markup *doc, const char *title, const struct rp_table *table)
{
	struct rp_sentences findings = rp_describe_findings(table);
	size_t all = findings.n, count = RP_MIN(all, MOST_FINDINGS);

	if (all)
		rp_put(doc, "<h3>%s</h3>\n<div class=\"findings\"><ol>\n", title);
	for (size_t i = 0; i < count; i++)
		draw_finding(doc, findings.v, count, i);
	if (all)
		rp_put(doc, "</ol></div>\n");
	if (all > count)
		rp_put(
		    doc,
		    "<p class=\"note\">And %zu more; deadlock-report --ranges 0 lists all.</p>\n",
		    all - count);
	rp_sentences_free(&findings);
}

void
rp_draw_findings(struct rp_markup *doc)
{
	const struct rp_verdict *verdict = &doc->data->verdict;

	draw_findings(doc, "The sides that disagree", verdict->mismatches);
	draw_findings(doc, "Chain of waits", verdict->waits);
	draw_findings(doc, "Near misses", verdict->near_misses);
	draw_findings(doc, "Wrong use of MPI", verdict->misuse);
	if (rp_table_count(verdict->deaths) > (verdict->kind == RP_CRASH))
		draw_findings(doc, "Ranks that died", verdict->deaths);
	if (verdict->kind == RP_CRASH || verdict->doubt)
		draw_findings(doc,
		              verdict->kind == RP_CRASH ? "Where the other ranks were"
		                                        : "What the ranks were doing",
		              verdict->places);
	draw_findings(doc, "What the probe could not see", verdict->unseen);
}
