/* Prints a verdict for other programs: as JSON, and as a graph for Graphviz. */
#include "base/number.h"
#include "deadlock/print_verdict.h"
#include "deadlock/sentences.h"
#include "text/json.h"
#include "text/quote.h"

/* A list of every rank in a set could fill any memory. */
enum { MOST_LISTED = 1 << 22 };

/* Escaped TEXT as `what` shows it, after PREFIX; or null if it is empty. */
static void
add_text(struct rp_json *json, const char *key, const char *prefix, struct rp_str text)
{
	struct rp_buf shown = {0};

	if (text.n) {
		rp_buf_adds(&shown, prefix);
		rp_show(&shown, text);
	}
	rp_json_word(json, key, text.n ? rp_buf_cstr(&shown) : NULL);
	rp_buf_free(&shown);
}

static void
add_peer_or_tag(struct rp_json *json, const char *key, const struct rp_mpi_op *op, int64_t value)
{
	if (op->kind == RP_RECEIVE_OP && value == RP_ANY)
		rp_json_word(json, key, "any");
	else
		rp_json_index(json, key, rp_op_is_point_to_point(op) ? value : -1);
}

static void
add_attr(struct rp_json *json, const char *key, const struct rp_mpi_op *op, const char *attr)
{
	add_text(json, key, "", rp_attr(op->attrs, attr));
}

static void
add_number_attr(struct rp_json *json, const char *key, const struct rp_mpi_op *op, const char *attr)
{
	int64_t number;

	if (rp_parse_int64(rp_attr(op->attrs, attr), &number))
		rp_json_integer(json, key, number);
	else
		rp_json_word(json, key, NULL);
}

/* Without a call path, the site of an MPI call is all that is known of the user's code. */
static void
add_location(struct rp_json *json, const struct rp_location *where, struct rp_str site)
{
	struct rp_str place = where ? where->user.place : site;
	const char *colon = rp_str_find_last(place, ":");
	int64_t line = -1;
	bool has_line =
	    colon && rp_parse_int64(rp_str_between(colon + 1, place.p + place.n), &line);

	add_text(json, "function", "", where ? where->user.name : RP_STR(""));
	add_text(json, "file", "", has_line ? rp_str_between(place.p, colon) : RP_STR(""));
	rp_json_index(json, "line", has_line ? line : -1);
	add_text(json, "library_call", "", where ? where->entry : RP_STR(""));
}

static void
add_details(struct rp_json *json, const struct rp_finding *finding, const struct rp_mpi_op *op)
{
	const struct rp_mpi_op *origin = op->comm ? op->comm->origin : NULL;

	add_text(json, "communicator_made_at", "",
	         !origin         ? RP_STR("")
	         : origin->where ? origin->where->user.place
	                         : origin->site);
	add_location(json, finding->where, op->kind == RP_MEMBER_OP ? RP_STR("") : op->site);
	if (op->kind == RP_STACK_OP) {
		rp_json_index(json, "thread", rp_thread_shown(op));
		add_attr(json, "doing", op, "doing");
		add_attr(json, "blocked_on", op, "file");
		rp_json_index(json, "mutex_holder", rp_mutex_holder_shown(op));
	} else if (finding->kind == RP_DIED) {
		for (const char *const *key =
		         (const char *[]){"cause", "signal", "address", "error", "argument", NULL};
		     *key; key++)
			add_attr(json, *key, op, *key);
		add_number_attr(json, "status", op, "status");
		rp_json_bool(json, "out_of_memory", rp_op_has_flag(op, "oom"));
	} else if (finding->kind == RP_NOT_SEEN) {
		add_attr(json, "unseen", op, "unseen");
		add_attr(json, "dropped", op, "dropped");
	} else if (finding->kind >= RP_MISMATCH_SIDE && finding->kind <= RP_OLDER_DIFFERENCE) {
		rp_json_index(json, "number", finding->number);
		add_number_attr(json, "size", op, "size");
		add_text(json, "called_from", "",
		         rp_differing_caller(finding->where, finding->compared).place);
	}
}

static void
add_fields(struct rp_json *json, const struct rp_finding *finding)
{
	static const struct rp_mpi_op none = {.kind = RP_CURRENT_CALL_OP};
	const struct rp_mpi_op *op = finding->op ? finding->op : &none;
	struct rp_str call = finding->kind == RP_ENTERED_FINALIZE ? RP_STR("Finalize") : op->call;

	if (!call.n && finding->where && !rp_op_is_point_to_point(op) && op->kind != RP_MEMBER_OP)
		call = finding->where->call;
	add_text(json, "call", "MPI_", finding->calls_differ ? RP_STR("") : call);
	add_peer_or_tag(json, "peer", finding->peers_differ ? &none : op, op->peer);
	add_peer_or_tag(json, "tag", op, op->tag);
	rp_json_word(json, "communicator", op->comm ? rp_buf_cstr(&op->comm->label) : NULL);
	add_text(json, "site", "", op->kind == RP_MEMBER_OP ? RP_STR("") : op->site);
	add_details(json, finding, op);
}

static void
add_findings(struct rp_json *json, const char *key, const struct rp_table *table)
{
	struct rp_sentences all = rp_describe_findings(table);

	json->space = "\n";
	rp_json_open(json, key, '[');
	for (size_t i = 0; i < all.n; i++) {
		const struct rp_finding *finding = all.v[i].finding;

		json->space = "\n ";
		rp_json_open(json, NULL, '{');
		rp_json_ranks(json, "ranks", &finding->ranks);
		rp_json_bool(json, "culprit", finding->is_culprit);
		rp_json_string(json, "what", all.v[i].what);
		rp_json_ranks(json, "waits_for", &finding->awaited);
		add_fields(json, finding);
		rp_json_close(json, '}');
	}
	rp_json_close(json, ']');
	rp_sentences_free(&all);
}

static void
add_fault_stack(struct rp_json *json, const struct rp_verdict *verdict)
{
	struct rp_buf text = {0};

	rp_add_fault_stack(&text, verdict, "", SIZE_MAX);
	json->space = "\n";
	rp_json_open(json, "stack", '[');
	for (struct rp_str lines = rp_buf_str(&text); lines.n;)
		rp_json_string(json, NULL, rp_str_cut(&lines, '\n'));
	rp_json_close(json, ']');
	rp_buf_free(&text);
}

void
rp_print_verdict_json(struct rp_writer *out, const struct rp_verdict *verdict)
{
	const struct rp_rankset *culprits = &verdict->culprits;
	struct rp_json json = {&(struct rp_buf){0}, .style = RP_JSON_SPACED};
	size_t listed = 0;

	rp_json_open(&json, NULL, '{');
	rp_json_word(&json, "verdict", rp_verdict_names[verdict->kind]);
	rp_json_open(&json, "culprits", '[');
	for (uint32_t i = 0; i < culprits->n; i++)
		for (int64_t rank = culprits->v[i].first;
		     rank <= culprits->v[i].last && listed++ < MOST_LISTED; rank++)
			rp_json_integer(&json, NULL, rank);
	rp_json_close(&json, ']');
	json.space = "\n";
	rp_json_ranks(&json, "culprit_set", culprits);
	rp_json_ranks(&json, "without_data", &verdict->without_data);
	add_findings(&json, "mismatches", verdict->mismatches);
	add_findings(&json, "waits", verdict->waits);
	add_findings(&json, "near_misses", verdict->near_misses);
	add_findings(&json, "deaths", verdict->deaths);
	add_findings(&json, "misuse", verdict->misuse);
	add_findings(&json, "places", verdict->places);
	add_findings(&json, "unseen", verdict->unseen);
	add_fault_stack(&json, verdict);
	json.space = "\n";
	rp_json_word(&json, "meaning", rp_verdict_meaning(verdict));
	rp_json_index(&json, "first_dead", verdict->first_death ? verdict->first_dead : -1);
	rp_json_bool(&json, "stuck", verdict->is_stuck);
	rp_json_bool(&json, "stacks_alone", verdict->rests_on_stacks);
	rp_json_close(&json, '}');
	rp_buf_addc(json.out, '\n');
	rp_write_buf(out, json.out);
	rp_buf_free(json.out);
}

static void
add_node(struct rp_buf *dot, struct rp_sentence sentence, size_t number, int ranges)
{
	const struct rp_finding *finding = sentence.finding;
	struct rp_buf label = {0};

	rp_rankset_phrase(&label, &finding->ranks, ranges);
	rp_buf_printf(&label, "\n%s", sentence.what.p);
	rp_buf_printf(dot, "\tn%zu [label=", number);
	rp_quote_dot(dot, rp_buf_str(&label));
	rp_buf_adds(dot, finding->is_culprit ? ", color=red, penwidth=2];\n" : "];\n");
	rp_buf_free(&label);
}

static void
add_edge(struct rp_buf *dot, struct rp_sentence from, size_t from_number, struct rp_sentence to,
         size_t to_number)
{
	if (rp_rankset_meets(&from.finding->awaited, &to.finding->ranks))
		rp_buf_printf(dot, "\tn%zu -> n%zu;\n", from_number, to_number);
}

void
rp_print_wait_graph(struct rp_writer *out, const struct rp_verdict *verdict, int ranges)
{
	enum { MOST_NODES = 1000 };
	struct rp_sentences waits = rp_describe_findings(verdict->waits),
	                    sides = rp_describe_findings(verdict->mismatches),
	                    deaths = rp_describe_findings(verdict->deaths);
	size_t count = RP_MIN(waits.n, MOST_NODES);
	struct rp_buf dot = {0};

	rp_buf_printf(&dot, "digraph waits {\n\tnode [shape=box];\n\tlabel=\"verdict: %s%s\";\n",
	              rp_verdict_names[verdict->kind],
	              waits.n > count ? " (only the first 1000 waits are drawn)" : "");
	for (size_t i = 0; i < sides.n; i++)
		add_node(&dot, sides.v[i], count + i, ranges);
	for (size_t i = 0; i < RP_MIN(deaths.n, MOST_NODES); i++) {
		add_node(&dot, deaths.v[i], count + sides.n + i, ranges);
		for (size_t j = 0; j < count; j++)
			add_edge(&dot, waits.v[j], j, deaths.v[i], count + sides.n + i);
	}
	for (size_t i = 0; i < count; i++) {
		add_node(&dot, waits.v[i], i, ranges);
		for (size_t j = 0; j < count; j++)
			add_edge(&dot, waits.v[i], i, waits.v[j], j);
	}
	rp_buf_adds(&dot, "}\n");
	rp_write_text(out, rp_buf_str(&dot));
	rp_buf_free(&dot);
	rp_sentences_free(&waits);
	rp_sentences_free(&sides);
	rp_sentences_free(&deaths);
}
