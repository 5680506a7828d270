/* Prints the wait report for a terminal. */
#include <inttypes.h>
#include <math.h>

#include "profile/short_names.h"
#include "waits/call_paths.h"
#include "waits/print_waits.h"
#include "waits/wait_sentences.h"

enum { COLUMNS = 80, PATH_COLUMNS = 62, SIZE_GROUPS = 5, INDENT = 4 };

static void
add_efficiencies(struct rp_buf *out, const struct rp_waits *waits)
{
	static const int depths[RP_EFFICIENCIES] = {0, 1, 1, 2, 2};

	rp_buf_printf(out, "EFFICIENCY (%" PRId64 " rank%s, ", waits->ranks,
	              waits->ranks == 1 ? "" : "s");
	rp_add_wait_time(out, (double)waits->run_time);
	rp_buf_adds(out, "):\n");
	for (int i = 0; i < RP_EFFICIENCIES; i++) {
		if (isnan(waits->efficiency[i]))
			continue;
		rp_buf_printf(out, "%3.0f%% %*s%-*s", 100 * waits->efficiency[i], depths[i], "",
		              27 - depths[i], rp_efficiency_names[i]);
		rp_add_efficiency_sentence(out, waits, i);
		rp_buf_addc(out, '\n');
	}
	if (isnan(waits->efficiency[RP_LOAD_BALANCE]))
		rp_buf_adds(
		    out,
		    "Load balance needs the records of single ranks, and these were reduced.\n");
	else if (waits->traced && isnan(waits->efficiency[RP_TRANSFER_EFFICIENCY]))
		rp_buf_adds(
		    out,
		    "Serialisation and transfer are unknown: too many waits have no known partner.\n");
}

/* Adds as many of the innermost named frames as fit a line, outermost first. */
static void
add_callers(struct rp_buf *out, const struct rp_tree *paths, uint32_t node)
{
	struct rp_buf line = {0}, longer = {0};

	for (; node != RP_ROOT; node = rp_named_caller(paths, node)) {
		longer.n = 0;
		rp_add_short_frame(&longer, rp_tree_frame(paths, node));
		rp_buf_printf(&longer, "%s%s", line.n ? " > " : "", rp_buf_cstr(&line));
		if (line.n && rp_columns_of(rp_buf_str(&longer)) > PATH_COLUMNS)
			break;
		line.n = 0;
		rp_buf_add(&line, rp_buf_str(&longer));
	}
	rp_buf_printf(out, "%s%s", node == RP_ROOT ? "" : "... > ", rp_buf_cstr(&line));
	rp_buf_free(&line);
	rp_buf_free(&longer);
}

static void
add_cause(struct rp_buf *out, const struct rp_waits *waits, size_t index)
{
	const struct rp_wait_cause *cause = &waits->causes.v[index];
	uint32_t caller = rp_named_caller(waits->paths, cause->path);

	rp_buf_printf(out, "%2zu. ", index + 1);
	rp_add_cause_sentence(out, waits, cause);
	rp_buf_adds(out, ".\n");
	if (caller != RP_ROOT) {
		rp_buf_adds(out, cause->has_other_callers ? "    most in " : "    in ");
		add_callers(out, waits->paths, caller);
		rp_buf_addc(out, '\n');
	}
}

static void
add_kinds(struct rp_buf *out, const struct rp_waits *waits)
{
	const char *before = "Ranks waited for ";

	for (int i = 0; i < RP_WAIT_KINDS; i++) {
		if (waits->waiting_by_kind[i] <= waits->waiting / 100)
			continue;
		rp_buf_printf(out, "%s%s (%.0f%%)", before, rp_wait_kind_names[i],
		              100 * waits->waiting_by_kind[i] / waits->waiting);
		before = ", ";
	}
	rp_buf_adds(out, waits->waiting > 0 ? ".\n" : "");
}

static void
add_advice(struct rp_buf *out, struct rp_str cause)
{
	if (rp_str_starts(cause, RP_CODE_BEFORE))
		rp_buf_adds(
		    out,
		    "To see which functions that code is in, use trace-run --trace --sample.\n");
	else if (rp_str_among(cause, "main MAIN__ <module>"))
		rp_buf_adds(out, "To see which lines those are, use --places all.\n");
	else if (rp_call_of_frame(cause).traits)
		rp_buf_adds(
		    out,
		    "MPI calls were slow although their partners were ready. Look for large messages, or for more ranks than cores.\n");
}

static void
add_causes(struct rp_buf *out, const struct rp_waits *waits, size_t rows)
{
	double smaller = waits->in_small_causes;

	rp_buf_adds(out, "\nCAUSES (");
	rp_add_wait_time(out, waits->waiting);
	rp_buf_printf(out, " of waiting summed over ranks, %.0f%% of all time):\n",
	              100 * rp_waits_share(waits, waits->waiting));
	for (size_t i = 0; i < waits->causes.n; i++)
		if (i < rows)
			add_cause(out, waits, i);
		else
			smaller += waits->causes.v[i].time;
	if (!waits->causes.n) {
		rp_add_no_cause_sentence(out, waits);
		rp_buf_addc(out, '\n');
	}
	rp_buf_adds(out, "Smaller causes add up to ");
	rp_add_wait_time(out, smaller);
	rp_buf_adds(out, ", and ");
	rp_add_wait_time(out, waits->unexplained);
	rp_buf_adds(out, " has no known cause.\n");
	rp_add_idle_sentence(out, waits);
	rp_buf_adds(out, waits->of_idle_ranks > 0 ? "\n" : "");
	add_kinds(out, waits);
	if (waits->causes.n)
		add_advice(out, rp_tree_frame(waits->paths, waits->causes.v->path));
}

static void
start_row(struct rp_buf *out, double share, double amount, void (*add)(struct rp_buf *, double))
{
	struct rp_buf text = {0};

	add(&text, amount);
	rp_buf_printf(out, "%3.0f%% %8s  ", 100 * share, rp_buf_cstr(&text));
	rp_buf_free(&text);
}

static void
add_critical_path(struct rp_buf *out, const struct rp_waits *waits, size_t rows)
{
	double whole = 0, rest;

	for (size_t i = 0; i < waits->critical.n; i++)
		whole += waits->critical.v[i].time;
	rest = whole;
	rp_buf_adds(out, "\nCRITICAL PATH (the work that sets the length of the run):\n");
	for (size_t i = 0; i < RP_MIN(waits->critical_parts.n, rows); i++) {
		const struct rp_wait_cause *part = &waits->critical_parts.v[i];

		start_row(out, part->time / whole, part->time, rp_add_wait_time);
		rp_add_cause_name(out, waits, part);
		rp_buf_addc(out, '\n');
		rest -= part->time;
	}
	if (rest > whole / 200) {
		start_row(out, rest / whole, rest, rp_add_wait_time);
		rp_buf_adds(out, "everything else\n");
	}
	for (size_t i = 0;
	     i < RP_MIN(waits->causes.n, rows) && !isnan(waits->causes.v[i].saved_if_removed);
	     i++) {
		rp_buf_printf(out, "Cause %zu: ", i + 1);
		rp_add_saving_sentence(out, waits, &waits->causes.v[i]);
		rp_buf_addc(out, '\n');
	}
}

static void
add_messages(struct rp_buf *out, rp_sum count)
{
	rp_buf_add_number(out, count);
	rp_buf_adds(out, count == 1 ? " message" : " messages");
}

static void
add_sizes(struct rp_buf *out, const struct rp_traffic *traffic)
{
	static const struct {
		int last_class;
		const char *name;
	} groups[SIZE_GROUPS] = {{7, "up to 64 B"},
	                         {11, "up to 1 KiB"},
	                         {17, "up to 64 KiB"},
	                         {21, "up to 1 MiB"},
	                         {RP_SIZE_CLASSES - 1, "above 1 MiB"}};
	const char *before = "Messages by size: ";

	for (int i = 0, class = 0; i < SIZE_GROUPS; i++) {
		rp_sum count = 0;

		while (class <= groups[i].last_class)
			count += traffic->by_size[class ++].messages;
		if (!count)
			continue;
		rp_buf_adds(out, before);
		rp_buf_add_number(out, count);
		rp_buf_printf(out, " %s", groups[i].name);
		before = ", ";
	}
	rp_buf_adds(out, *before == ',' ? ".\n" : "");
}

static void
add_pairs(struct rp_buf *out, const struct rp_traffic *traffic, size_t rows)
{
	size_t count = traffic->pairs.n <= rows + 1 ? traffic->pairs.n : rows;
	struct rp_traffic_pair *pairs = rp_alloc(count + 1, sizeof(*pairs));

	rp_traffic_heaviest(traffic, pairs, count);
	for (const struct rp_traffic_pair *pair = pairs; pair < pairs + count; pair++) {
		start_row(out, rp_traffic_share(traffic, pair->sent), (double)pair->sent.bytes,
		          rp_add_traffic_bytes);
		rp_buf_printf(out, "rank %d to ", pair->sender);
		if (pair->receiver == RP_OTHER_PEERS)
			rp_buf_adds(out, "other ranks, ");
		else
			rp_buf_printf(out, "rank %d, ", pair->receiver);
		add_messages(out, pair->sent.messages);
		rp_buf_addc(out, '\n');
	}
	if (count < traffic->pairs.n)
		rp_buf_printf(out,
		              "These are the heaviest of %zu pairs; --matrix writes them all.\n",
		              traffic->pairs.n);
	free(pairs);
}

static void
add_traffic(struct rp_buf *out, const struct rp_waits *waits, size_t rows)
{
	rp_buf_adds(out, "\nTRAFFIC");
	if (waits->traffic.pairs.n) {
		rp_buf_adds(out, " (");
		rp_add_traffic_bytes(out, (double)waits->traffic.total.bytes);
		rp_buf_adds(out, " in ");
		add_messages(out, waits->traffic.total.messages);
		rp_buf_adds(out, ", without collectives)");
	}
	rp_buf_adds(out, ":\n");
	add_pairs(out, &waits->traffic, rows);
	rp_add_pattern_sentence(out, waits);
	rp_buf_addc(out, '\n');
	add_sizes(out, &waits->traffic);
}

static void
add_notes(struct rp_buf *out, const struct rp_waits *waits)
{
	struct rp_buf notes = {0};

	if (waits->aligned) {
		rp_buf_adds(&notes, "The ranks' clocks disagreed, and were aligned to within ");
		rp_add_wait_time(&notes, (double)waits->clock_error);
		rp_buf_adds(&notes, ".\n");
	}
	for (int i = 0; i < RP_WAITS_GAPS; i++) {
		rp_add_gap_sentence(&notes, waits, i);
		rp_buf_adds(&notes, waits->gaps[i].ranks.n ? "\n" : "");
	}
	if (!waits->traced)
		rp_buf_adds(
		    &notes,
		    "Causes and the critical path need a trace of the MPI calls: use trace-run --trace --sample.\n");
	if (notes.n)
		rp_buf_printf(out, "\nNOTES:\n%s", rp_buf_cstr(&notes));
	rp_buf_free(&notes);
}

/* Breaks LINE at spaces to fit the screen. */
static void
write_wrapped(struct rp_writer *out, struct rp_str line)
{
	struct rp_buf text = {0};
	size_t column = 0;

	do {
		struct rp_str word = rp_str_cut(&line, ' ');
		size_t width = rp_columns_of(word);

		if (column > INDENT && column + width > COLUMNS) {
			text.n--;
			rp_buf_printf(&text, "\n%*s", INDENT, "");
			column = INDENT;
		}
		rp_buf_add(&text, word);
		rp_buf_addc(&text, line.n ? ' ' : '\n');
		column += width + 1;
	} while (line.n);
	rp_write_buf(out, &text);
	rp_buf_free(&text);
}

void
rp_print_waits(struct rp_writer *out, const struct rp_waits *waits, size_t rows)
{
	struct rp_buf text = {0};

	add_efficiencies(&text, waits);
	if (waits->traced) {
		add_causes(&text, waits, rows);
		add_critical_path(&text, waits, rows);
	}
	add_traffic(&text, waits, rows);
	add_notes(&text, waits);
	for (struct rp_str rest = rp_buf_str(&text); rest.n;)
		write_wrapped(out, rp_str_cut(&rest, '\n'));
	rp_buf_free(&text);
}
