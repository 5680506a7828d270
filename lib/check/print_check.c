/* Prints trace-stat's report. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "check/print_check.h"
#include "text/units.h"

enum { USUAL_NAMES = 8 };

static const struct {
	const char *name, *one, *many, *advice;
} faults[RP_FAULT_KINDS] = {
    [RP_TRUNCATED] = {"truncation", "input was cut short", "inputs were cut short",
                      "trace-cat recovers a run's directory; trace-cat --partial keeps the whole "
                      "records of any other"},
    [RP_MISSING_RANKS] = {"missing ranks", "rank has no records", "ranks have no records",
                          "trace-gather collects them from the hosts' own disks"},
    [RP_TWO_NODES] = {"two nodes", "rank is on several nodes", "ranks are on several nodes",
                      "idtuple-normalize puts each on one"},
    [RP_TWO_RUNS] = {"two runs", "rank has several pids or hosts",
                     "ranks have several pids or hosts",
                     "read one run at a time; trace-diff compares two"},
    [RP_TWO_COPIES] = {"two copies", "process was read twice", "processes were read twice",
                       "remove the copies, which the warning names"},
    [RP_TWO_KINDS] = {"two kinds", "thread has its time in a second kind of record",
                      "threads have their time in a second kind of record",
                      "trace-select --kind keeps one"},
    [RP_DISORDER] = {"disorder", "record ends before an earlier one of its thread began",
                     "records end before an earlier one of their thread began",
                     "trace-sort puts them in order"},
    [RP_OVERLAP] = {"overlapping spans", "span overlaps another of its thread without nesting",
                    "spans overlap another of their thread without nesting",
                    "trace-select --drop removes the frame to blame"},
    [RP_OPEN_SPANS] =
        {"open spans", "span never ended", "spans never ended",
         "trace-select --to cuts off the end; stack-merge --at 100% shows where it was"},
    [RP_EARLY_RECEIVES] = {"early receives", "receive ends before its send begins",
                           "receives end before their sends begin",
                           "trace-align puts the ranks on one clock"},
    [RP_EARLY_LEAVES] = {"early collectives", "call ends before a rank that it waits for enters",
                         "calls end before a rank that they wait for enters",
                         "trace-align puts the ranks on one clock"},
};

static int
ranges(void)
{
	return rp_verbosity > RP_NORMAL ? 0 : RP_USUAL_RANGES;
}

/* Lists the keys of TABLE in their order, with their values if those are COUNTS. */
static void
add_names(struct rp_buf *text, const struct rp_table *table, bool counts)
{
	void **values = rp_table_sorted(table, NULL);

	for (size_t i = 0; i < rp_table_count(table); i++) {
		rp_buf_adds(text, i ? ", " : "");
		if (!counts && i == USUAL_NAMES && ranges()) {
			rp_buf_adds(text, "...");
			break;
		}
		if (counts)
			rp_buf_printf(text, "%" PRIu64 " ", *(const uint64_t *)values[i]);
		rp_show(text, rp_table_key(values[i]));
	}
	free(values);
}

static void
add_who(struct rp_buf *text, const struct rp_trace_check *check)
{
	rp_buf_printf(text, "ranks     %" PRId64, rp_rankset_count(&check->ranks));
	if (check->size)
		rp_buf_printf(text, " of %" PRId64, check->size);
	rp_buf_adds(text, ": [");
	rp_rankset_format(text, &check->ranks, ranges());
	rp_buf_printf(text, "]\nthreads   %" PRIu64 "\nnodes     %" PRIu64 "\nhosts     %zu",
	              check->threads, check->nodes, rp_table_count(check->hosts));
	rp_buf_adds(text, rp_table_count(check->hosts) ? ": " : "");
	add_names(text, check->hosts, false);
	rp_buf_addc(text, '\n');
}

static void
add_when(struct rp_buf *text, const struct rp_trace_check *check)
{
	rp_buf_adds(text, check->timed ? "time      " : "time      none");
	if (check->timed) {
		rp_format_duration(text, (rp_sum)check->last - check->first);
		rp_buf_printf(text, ": from %" PRId64 "ns to %" PRId64 "ns", check->first,
		              check->last);
	}
	rp_buf_printf(text, "\norder     %s\n",
	              check->by_id && check->by_time     ? "sorted by id and by time"
	              : check->by_id                     ? "sorted by id"
	              : check->by_time                   ? "sorted by time"
	              : check->faults[RP_DISORDER].count ? "disordered"
	                                                 : "not sorted, but no record is late");
}

static void
add_messages(struct rp_buf *text, const struct rp_trace_check *check)
{
	if (check->messages || check->lone_sends || check->lone_receives || check->collectives)
		rp_buf_printf(text,
		              "messages  %" PRIu64 " whole, %" PRIu64 " only sent, %" PRIu64
		              " only received; %" PRIu64 " collectives\n",
		              check->messages, check->lone_sends, check->lone_receives,
		              check->collectives);
	if (check->clock_error < 0 && !check->unaligned.n)
		return;
	rp_buf_adds(text, "clocks    ");
	if (check->clock_error >= 0) {
		rp_buf_adds(text, "aligned within ");
		rp_format_duration(text, check->clock_error);
		rp_buf_adds(text, check->unaligned.n ? "; " : "");
	}
	if (check->unaligned.n) {
		rp_buf_adds(text, "nothing to go by for ");
		rp_rankset_phrase(text, &check->unaligned, ranges());
	}
	rp_buf_addc(text, '\n');
}

static void
add_fault(struct rp_buf *text, const struct rp_fault *fault, enum rp_fault_kind kind)
{
	rp_buf_printf(text, "FAULT     %s: %" PRIu64 " %s", faults[kind].name, fault->count,
	              fault->count == 1 ? faults[kind].one : faults[kind].many);
	if (fault->worst) {
		rp_buf_adds(text, ", by up to ");
		rp_format_duration(text, fault->worst);
	}
	if (fault->ranks.n) {
		rp_buf_adds(text, "\n          ");
		rp_rankset_phrase(text, &fault->ranks, ranges());
	}
	if (fault->first.file) {
		rp_buf_adds(text, ", first at ");
		rp_buf_add_visible(text, rp_str(fault->first.file));
		rp_buf_printf(text, ":%" PRIu64, fault->first.line);
	}
	rp_buf_printf(text, "\n          %s\n", faults[kind].advice);
}

void
rp_print_trace_check(struct rp_writer *out, const struct rp_trace_check *check)
{
	struct rp_buf text = {0};

	rp_buf_printf(&text, "records   %" PRIu64 "%s", check->records, check->records ? ": " : "");
	add_names(&text, check->kinds, true);
	rp_buf_addc(&text, '\n');
	if (check->records) {
		add_who(&text, check);
		rp_buf_adds(&text,
		            rp_table_count(check->metrics) ? "metrics   " : "metrics   none");
		add_names(&text, check->metrics, false);
		rp_buf_addc(&text, '\n');
		add_when(&text, check);
		add_messages(&text, check);
	}
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		if (check->faults[kind].count)
			add_fault(&text, &check->faults[kind], kind);
	rp_buf_adds(&text, rp_trace_check_has_faults(check) ? "" : "faults    none\n");
	rp_write_buf(out, &text);
	rp_buf_free(&text);
}
