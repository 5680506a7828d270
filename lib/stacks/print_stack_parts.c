#include <inttypes.h>

#include "stacks/print_stack_parts.h"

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
	if (rp_str_is(frame.name, RP_IDLE_FRAME))
		return;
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
	rp_rank_status_phrase(out, &forest->census, ranks, ranges);
	rp_buf_addc(out, '\n');
}

void
rp_show_absent_ranks(struct rp_buf *out, const struct rp_forest *forest, int ranges)
{
	struct rp_rankset unexplained = {0}, silent = {0};

	add_ranks_line(out, forest, "Stopped", &forest->census.in_state[RP_STOPPED], ranges);
	rp_rankset_add_set(&unexplained, &forest->silent);
	for (int state = RP_FINALIZED; state < RP_STATES; state++) {
		char *what = rp_format("No stack (%s)", rp_state_names[state]);

		rp_rankset_add_set(&silent, &forest->silent);
		rp_rankset_intersect(&silent, &forest->census.in_state[state]);
		rp_rankset_subtract(&unexplained, &silent);
		add_ranks_line(out, forest, what, &silent, ranges);
		rp_rankset_free(&silent);
		free(what);
	}
	add_ranks_line(out, forest, "No stack", &unexplained, ranges);
	add_ranks_line(out, forest, "No stack (missing from the input)", &forest->missing, ranges);
	rp_rankset_free(&unexplained);
}

void
rp_show_absentees(struct rp_buf *out, const struct rp_forest *forest, int ranges)
{
	if (forest->idle_threads)
		rp_buf_printf(out, "Hidden: %" PRId64 " idle thread%s (--full shows all)\n",
		              forest->idle_threads, forest->idle_threads == 1 ? "" : "s");
	rp_show_absent_ranks(out, forest, ranges);
}
