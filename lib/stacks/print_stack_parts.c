/* The names of threads and frames, and the closing lines about ranks that died or gave no stack. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "calltree/frame_names.h"
#include "stacks/print_stack_parts.h"

enum { MOST_ENDINGS = 10 };

void
rp_show_thread(struct rp_buf *out, const struct rp_id *thread)
{
	struct rp_id plain = {0};
	int32_t number = thread->part[RP_THREAD].logical;

	if (thread->part[RP_THREAD].present)
		rp_id_set(&plain, RP_THREAD, number);
	if (number != RP_UNNUMBERED && rp_id_compare_threads(thread, &plain) == 0)
		rp_buf_add_number(out, (int64_t)number + 1);
	else
		rp_id_format(out, thread);
}

void
rp_show_stack_frame(struct rp_buf *out, struct rp_frame frame,
                    const struct rp_stack_options *options)
{
	rp_show(out, frame.name);
	if (rp_str_is(frame.name, RP_IDLE_FRAME) || rp_str_is(frame.name, "<unknown callers>") ||
	    rp_str_is(frame.name, "<missing frames>") || rp_str_is(frame.name, RP_END_OF_SCRIPT))
		return;
	if (rp_str_is(frame.type, "pycall")) { /* Its place is that of the frame above. */
		rp_buf_adds(out, "()");
		return;
	}
	if (!rp_str_ends(frame.name, ")") || rp_str_ends(frame.name, "operator()"))
		rp_buf_adds(out, "()");
	if (frame.place.n || options->places == RP_PLACES_ALL) {
		rp_buf_adds(out, " at ");
		rp_show(out, frame.place.n ? frame.place : RP_STR("?:?"));
	}
}

static void
add_ranks_line(struct rp_buf *out, const struct rp_forest *forest, const char *what,
               const struct rp_rankset *ranks, int ranges)
{
	if (!ranks->n)
		return;
	rp_buf_printf(out, "%s: ", what);
	rp_rank_status_phrase(out, &forest->status, ranks, ranges);
	rp_buf_addc(out, '\n');
}

void
rp_show_absent_ranks(struct rp_buf *out, const struct rp_forest *forest, int ranges)
{
	struct rp_rankset unexplained = {0}, silent = {0};

	add_ranks_line(out, forest, "Stopped", &forest->status.in_state[RP_STOPPED], ranges);
	rp_rankset_add_set(&unexplained, &forest->silent);
	for (int state = RP_FINALIZED; state < RP_STATES; state++) {
		char *what = rp_format("No stack (%s)", rp_state_names[state]);

		rp_rankset_add_set(&silent, &forest->silent);
		rp_rankset_intersect(&silent, &forest->status.in_state[state]);
		rp_rankset_subtract(&unexplained, &silent);
		add_ranks_line(out, forest, what, &silent, ranges);
		rp_rankset_free(&silent);
		free(what);
	}
	add_ranks_line(out, forest, "No stack", &unexplained, ranges);
	add_ranks_line(out, forest, "No stack (missing from the input)", &forest->missing, ranges);
	rp_rankset_free(&unexplained);
}

static void
add_attr(struct rp_buf *out, const char *before, struct rp_str attrs, const char *key)
{
	struct rp_str value = rp_attr(attrs, key);

	rp_buf_adds(out, value.n ? before : "");
	rp_show(out, value);
}

/* The headline, a newline, and the message if there is one. */
static void
add_ending(struct rp_buf *out, struct rp_str attrs)
{
	static const char *const headlines[][2] = {
	    {"signal", "Killed"},     {"abort", "Aborted"},
	    {"error", "Failed"},      {"exception", "Uncaught exception"},
	    {"exit", "Exited"},       {"terminated", "Ended from outside"},
	    {"hang", "Ended as hung"}};
	struct rp_str cause = rp_attr(attrs, "cause");
	size_t i = 0;

	while (i < RP_COUNT(headlines) && !rp_str_is(cause, headlines[i][0]))
		i++;
	rp_buf_adds(out, i < RP_COUNT(headlines) ? headlines[i][1] : "Died");
	add_attr(out, " by ", attrs, "signal");
	if (!rp_attr(attrs, "signal").n && !rp_str_is(cause, "exception"))
		add_attr(out, " with status ", attrs, "status");
	rp_buf_adds(out, rp_attr(attrs, "oom").n ? " for lack of memory\n" : "\n");
	add_attr(out, ": ", attrs, "error");
	add_attr(out, ", for ", attrs, "argument");
}

struct ending {
	struct rp_rankset ranks;
	struct rp_str address;
	bool is_from_outside;
};

/* A rank's own death comes first, since the others mostly follow from it. */
static int
compare_endings(const void *a, const void *b)
{
	const struct ending *x = a, *y = b;

	return x->is_from_outside != y->is_from_outside ? x->is_from_outside - y->is_from_outside
	                                                : rp_rankset_compare(&x->ranks, &y->ranks);
}

static struct rp_table *
group_endings(struct rp_merged_record_list procs)
{
	struct rp_table *endings = rp_table_create(sizeof(struct ending));
	struct rp_rankset *current = rp_alloc(procs.n, sizeof(*current));
	struct rp_buf text = {0};

	rp_current_ranks(current, procs, (struct rp_merged_record_list){0});
	for (size_t i = 0; i < procs.n; rp_rankset_free(&current[i++])) {
		struct rp_str attrs = procs.v[i]->says.attrs, address = rp_attr(attrs, "address");
		struct ending *ending;
		bool fresh;

		if (!current[i].n || !rp_attr(attrs, "cause").n)
			continue;
		text.n = 0;
		add_ending(&text, attrs);
		ending = rp_table_put(endings, rp_buf_str(&text), &fresh);
		ending->address =
		    fresh || rp_str_equal(ending->address, address) ? address : RP_STR("");
		ending->is_from_outside = rp_str_among(rp_attr(attrs, "cause"), "terminated hang");
		rp_rankset_take(&ending->ranks, &current[i]);
	}
	for (size_t i = 0; i < rp_table_count(endings); i++)
		rp_rankset_tidy(&((struct ending *)rp_table_at(endings, i))->ranks);
	rp_buf_free(&text);
	free(current);
	return endings;
}

/* Adds a line for each way in which ranks died, with the message that came with it. */
static void
add_endings(struct rp_buf *out, const struct rp_forest *forest, int ranges)
{
	struct rp_table *endings = group_endings(forest->status.procs);
	void **sorted = rp_table_sorted(endings, compare_endings);
	struct rp_rankset others = {0};

	for (size_t i = 0; i < rp_table_count(endings); i++) {
		struct ending *ending = sorted[i];
		struct rp_str message = rp_table_key(ending);

		if (ranges && i >= MOST_ENDINGS) {
			rp_rankset_take(&others, &ending->ranks);
			continue;
		}
		rp_buf_add(out, rp_str_cut(&message, '\n'));
		rp_buf_adds(out, ending->address.n ? " at address " : "");
		rp_show(out, ending->address);
		rp_buf_adds(out, ": ");
		rp_rank_status_phrase(out, &forest->status, &ending->ranks, ranges);
		rp_buf_printf(out, "%.*s\n", RP_FMT(message));
		rp_rankset_free(&ending->ranks);
	}
	add_ranks_line(out, forest, "Ended in other ways (--ranges 0 shows all)",
	               rp_rankset_tidy(&others), ranges);
	rp_rankset_free(&others);
	free(sorted);
	rp_table_destroy(endings);
}

static int
by_rank(const void *a, const void *b, void *unused)
{
	(void)unused;
	return rp_rankset_compare(&(*(struct rp_merged_record *const *)a)->ranks,
	                          &(*(struct rp_merged_record *const *)b)->ranks);
}

static void
add_made_up_ranks(struct rp_buf *out, struct rp_merged_record_list procs, int ranges)
{
	RP_ARRAY(struct rp_merged_record *) known = {0};
	struct rp_rankset ranks = {0};

	for (size_t i = 0; i < procs.n; i++) {
		if (!rp_attr(procs.v[i]->says.attrs, "numbered").n)
			continue;
		rp_rankset_add_set(&ranks, &procs.v[i]->ranks);
		if (rp_attr(procs.v[i]->says.attrs, "pid").n)
			*RP_PUSH(known) = procs.v[i];
	}
	if (rp_rankset_tidy(&ranks)->n) {
		rp_buf_adds(out, "Made-up ranks: [");
		rp_rankset_format(out, &ranks, ranges);
		rp_buf_adds(out, "], since the input does not say which ranks these are\n");
	}
	rp_sort(known.v, known.n, sizeof(struct rp_merged_record *), by_rank, NULL);
	for (size_t i = 0; i < known.n && (!ranges || known.n <= MOST_ENDINGS); i++) {
		rp_buf_printf(out, "  [%" PRId32 "]", known.v[i]->ranks.v[0].first);
		add_attr(out, " is process ", known.v[i]->says.attrs, "pid");
		add_attr(out, " on ", known.v[i]->says.attrs, "host");
		rp_buf_addc(out, '\n');
	}
	rp_rankset_free(&ranks);
	free(known.v);
}

void
rp_show_absentees(struct rp_buf *out, const struct rp_forest *forest, int ranges)
{
	if (forest->idle_threads)
		rp_buf_printf(out, "Hidden: %" PRId64 " idle thread%s (--full shows all)\n",
		              forest->idle_threads, forest->idle_threads == 1 ? "" : "s");
	add_endings(out, forest, ranges);
	rp_show_absent_ranks(out, forest, ranges);
	add_made_up_ranks(out, forest->status.procs, ranges);
}
