/* A verdict for other programs: as JSON, and as a graph for Graphviz. */
#include "base/hashtable.h"
#include "deadlock/print_verdict.h"
#include "text/quote.h"

/* A list of every rank in a set could fill any memory. */
enum { MOST_LISTED = 1 << 22 };

static void
add_set(struct rp_buf *json, const char *key, const struct rp_rankset *ranks)
{
	rp_buf_printf(json, "\"%s\": \"", key);
	rp_rankset_format(json, ranks, 0);
	rp_buf_addc(json, '"');
}

static void
add_findings(struct rp_buf *json, const char *key, const struct rp_table *table)
{
	struct rp_finding **findings = rp_findings_sorted(table);

	rp_buf_printf(json, ",\n\"%s\": [", key);
	for (size_t i = 0; i < rp_table_count(table); i++) {
		rp_buf_adds(json, i ? ",\n {" : "\n {");
		add_set(json, "ranks", &findings[i]->ranks);
		rp_buf_printf(json, ", \"culprit\": %s, \"what\": ",
		              findings[i]->is_culprit ? "true" : "false");
		rp_quote_json(json, rp_str(rp_table_key(findings[i]).p));
		rp_buf_adds(json, ", ");
		add_set(json, "waits_for", &findings[i]->awaited);
		rp_buf_addc(json, '}');
	}
	rp_buf_addc(json, ']');
	free(findings);
}

void
rp_print_verdict_json(struct rp_writer *out, const struct rp_verdict *verdict)
{
	const struct rp_rankset *culprits = &verdict->culprits;
	struct rp_buf json = {0};
	size_t listed = 0;

	rp_buf_printf(&json, "{\"verdict\": \"%s\", \"culprits\": [",
	              rp_verdict_names[verdict->kind]);
	for (uint32_t i = 0; i < culprits->n; i++)
		for (int64_t rank = culprits->v[i].first;
		     rank <= culprits->v[i].last && listed < MOST_LISTED; rank++) {
			rp_buf_adds(&json, listed++ ? ", " : "");
			rp_buf_add_number(&json, rank);
		}
	rp_buf_adds(&json, "],\n");
	add_set(&json, "culprit_set", culprits);
	rp_buf_adds(&json, ", ");
	add_set(&json, "without_data", &verdict->without_data);
	add_findings(&json, "mismatches", verdict->mismatches);
	add_findings(&json, "waits", verdict->waits);
	add_findings(&json, "near_misses", verdict->near_misses);
	rp_buf_adds(&json, "}\n");
	rp_write_text(out, rp_buf_str(&json));
	rp_buf_free(&json);
}

static void
add_node(struct rp_buf *dot, const struct rp_finding *finding, size_t number, int ranges)
{
	struct rp_buf label = {0};

	rp_rankset_phrase(&label, &finding->ranks, ranges);
	rp_buf_printf(&label, "\n%s", rp_table_key(finding).p);
	rp_buf_printf(dot, "\tn%zu [label=", number);
	rp_quote_dot(dot, rp_buf_str(&label));
	rp_buf_adds(dot, finding->is_culprit ? ", color=red, penwidth=2];\n" : "];\n");
	rp_buf_free(&label);
}

void
rp_print_wait_graph(struct rp_writer *out, const struct rp_verdict *verdict, int ranges)
{
	enum { MOST_NODES = 1000 };
	struct rp_finding **waits = rp_findings_sorted(verdict->waits),
	                  **sides = rp_findings_sorted(verdict->mismatches);
	size_t all = rp_table_count(verdict->waits), count = RP_MIN(all, MOST_NODES);
	struct rp_buf dot = {0};

	rp_buf_printf(&dot, "digraph waits {\n\tnode [shape=box];\n\tlabel=\"verdict: %s%s\";\n",
	              rp_verdict_names[verdict->kind],
	              all > count ? " (only the first 1000 waits are drawn)" : "");
	for (size_t i = 0; i < rp_table_count(verdict->mismatches); i++)
		add_node(&dot, sides[i], count + i, ranges);
	for (size_t i = 0; i < count; i++) {
		add_node(&dot, waits[i], i, ranges);
		for (size_t j = 0; j < count; j++)
			if (rp_rankset_meets(&waits[i]->awaited, &waits[j]->ranks))
				rp_buf_printf(&dot, "\tn%zu -> n%zu;\n", i, j);
	}
	rp_buf_adds(&dot, "}\n");
	rp_write_text(out, rp_buf_str(&dot));
	rp_buf_free(&dot);
	free(waits);
	free(sides);
}
