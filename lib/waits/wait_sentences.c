/* Puts the findings of the wait analysis into English. */
#include <inttypes.h>
#include <math.h>

#include "profile/short_names.h"
#include "text/units.h"
#include "waits/call_paths.h"
#include "waits/wait_sentences.h"

enum { NAME_COLUMNS = 60, MUCH_WAITING = 3 /* times the threshold */ };

const char *const rp_efficiency_names[RP_EFFICIENCIES] = {
    "Parallel efficiency", "Load balance", "Communication efficiency", "Serialisation", "Transfer"};

const char *const rp_wait_kind_names[RP_WAIT_KINDS] = {"late senders",
                                                       "late receivers",
                                                       "the last rank in a collective",
                                                       "a collective's root",
                                                       "the last rank in MPI_Finalize",
                                                       "unknown ranks"};

void
rp_add_wait_time(struct rp_buf *out, double ns)
{
	if (ns >= 0.5)
		rp_format_duration_padded(out, ns);
	else
		rp_buf_adds(out, "0 s");
}

void
rp_add_traffic_bytes(struct rp_buf *out, double bytes)
{
	static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
	size_t unit = 0;

	for (; bytes >= 999.5 && unit + 1 < RP_COUNT(units); unit++)
		bytes /= 1000;
	rp_buf_printf(out, bytes >= 999.5 ? "%.0f %s" : "%.3g %s", bytes, units[unit]);
}

/* Adds BEFORE, a time, and AFTER. */
static void
add_timed(struct rp_buf *out, const char *before, double ns, const char *after)
{
	rp_buf_adds(out, before);
	rp_add_wait_time(out, ns);
	rp_buf_adds(out, after);
}

void
rp_add_efficiency_sentence(struct rp_buf *out, const struct rp_waits *waits,
                           enum rp_efficiency which)
{
	double run = (double)waits->run_time,
	       ideal = run * waits->efficiency[RP_TRANSFER_EFFICIENCY];

	switch (which) {
	case RP_PARALLEL_EFFICIENCY:
		add_timed(out, "On average, ", waits->mean_useful, " is work");
		add_timed(out, " and ", run - waits->mean_useful, " is MPI.");
		break;
	case RP_LOAD_BALANCE:
		rp_buf_printf(out, "Rank %d works ", waits->busiest_rank);
		add_timed(out, "", waits->max_useful - waits->mean_useful,
		          " more than the average.");
		break;
	case RP_COMMUNICATION_EFFICIENCY:
		add_timed(out, "Even the busiest rank spends ", run - waits->max_useful,
		          " in MPI.");
		break;
	case RP_SERIALISATION_EFFICIENCY:
		add_timed(out, "Waiting for each other in turn costs ", ideal - waits->max_useful,
		          ".");
		break;
	default:
		add_timed(out, "MPI's own work and the network cost ", run - ideal, ".");
	}
}

/* An offset in a library tells the user nothing. */
static bool
has_source_line(struct rp_frame frame)
{
	return frame.place.n && !rp_str_find(frame.place, "+0x");
}

void
rp_add_short_frame(struct rp_buf *out, struct rp_str text)
{
	struct rp_frame frame = rp_frame_split(text);
	struct rp_buf name = {0};

	rp_show(&name, frame.name);
	rp_add_short_name(out, rp_buf_str(&name), NAME_COLUMNS);
	if (has_source_line(frame)) {
		rp_buf_adds(out, " at ");
		rp_show(out, rp_str_basename(frame.place));
	}
	rp_buf_free(&name);
}

static void
add_ranks(struct rp_buf *out, const struct rp_rankset *ranks)
{
	rp_buf_adds(out, rp_rankset_count(ranks) == 1 ? "rank " : "ranks ");
	rp_rankset_format(out, ranks, RP_USUAL_RANGES);
	if (ranks->n > RP_USUAL_RANGES)
		rp_buf_printf(out, " (%" PRId64 " ranks)", rp_rankset_count(ranks));
}

/* Whether the user could not find this frame in the program without its caller. */
static bool
needs_caller(struct rp_str frame)
{
	return !has_source_line(rp_frame_split(frame)) &&
	       (rp_call_of_frame(frame).traits || rp_frame_is_unnamed(frame) ||
	        rp_str_starts(frame, RP_CODE_BEFORE));
}

void
rp_add_cause_name(struct rp_buf *out, const struct rp_waits *waits,
                  const struct rp_wait_cause *cause)
{
	struct rp_str frame = rp_tree_frame(waits->paths, cause->path);
	uint32_t caller = rp_named_caller(waits->paths, cause->path);

	rp_add_short_frame(out, cause->has_other_callers ? rp_frame_split(frame).name : frame);
	if (cause->has_other_callers) {
		rp_buf_adds(out, " from several callers");
	} else if (caller != RP_ROOT && needs_caller(frame)) {
		rp_buf_adds(out, " in ");
		rp_add_short_frame(out, rp_tree_frame(waits->paths, caller));
	}
	rp_buf_adds(out, cause->is_in_callees ? " and its callees on " : " on ");
	add_ranks(out, &cause->ranks);
}

void
rp_add_cause_sentence(struct rp_buf *out, const struct rp_waits *waits,
                      const struct rp_wait_cause *cause)
{
	rp_add_cause_name(out, waits, cause);
	if (rp_rankset_count(&cause->ranks) == waits->ranks && waits->ranks > 1)
		rp_buf_adds(out, " in turn");
	add_timed(out, " made the others wait ", cause->time, "");
	rp_buf_printf(out, ", %.*f%% of all time", rp_waits_share(waits, cause->time) < 0.0095,
	              100 * rp_waits_share(waits, cause->time));
}

static void
add_saving(struct rp_buf *out, const struct rp_waits *waits, const char *before, double saved)
{
	add_timed(out, before, saved, "");
	rp_buf_printf(out, " (%.0f%%)", 100 * saved / (double)RP_MAX(waits->run_time, 1));
}

void
rp_add_saving_sentence(struct rp_buf *out, const struct rp_waits *waits,
                       const struct rp_wait_cause *cause)
{
	if (isnan(cause->saved_if_removed))
		return;
	add_saving(out, waits, "Balancing it would save ", cause->saved_if_spread);
	add_saving(out, waits, ", removing it ", cause->saved_if_removed);
	rp_buf_addc(out, '.');
}

void
rp_add_no_cause_sentence(struct rp_buf *out, const struct rp_waits *waits)
{
	double least = waits->threshold / 100;

	if (rp_waits_share(waits, waits->unexplained) >= fmax(least, 1e-9))
		rp_buf_adds(
		    out,
		    "No cause can be named: the trace does not show whom the ranks waited for.");
	else if (rp_waits_share(waits, waits->in_small_causes) >= MUCH_WAITING * least && least > 0)
		rp_buf_printf(
		    out,
		    "No single cause reaches %g%% of all time; wait-report -t %g lists smaller ones.",
		    waits->threshold, waits->threshold / 10);
	else
		rp_buf_printf(out, "No cause: nothing made the others wait for %g%% of all time.",
		              waits->threshold);
}

void
rp_add_idle_sentence(struct rp_buf *out, const struct rp_waits *waits)
{
	if (!(waits->of_idle_ranks > 0))
		return;
	add_timed(out, "Another ", waits->of_idle_ranks, " is waiting on ");
	add_ranks(out, &waits->idle_ranks);
	rp_buf_adds(out, ", where there is almost no work to do.");
}

static void
add_unmatched(struct rp_buf *out, uint64_t count, const char *what, const char *lacks)
{
	rp_buf_printf(out, "%" PRIu64 " %s%s %s %s, on ", count, what, count == 1 ? "" : "s",
	              count == 1 ? "has" : "have", lacks);
}

void
rp_add_gap_sentence(struct rp_buf *out, const struct rp_waits *waits, enum rp_waits_gap gap)
{
	static const char *const words[RP_WAITS_GAPS][2] = {
	    [RP_MISSING_RANKS] = {"The records of ", " are missing; all figures leave them out."},
	    [RP_UNTRACED_RANKS] = {"There is no trace of ", ", so no cause can be found there."},
	    [RP_UNFINISHED_RANKS] = {"The records of ", " end before MPI_Finalize."},
	    [RP_DROPPING_RANKS] = {"trace-run had no room for all the events of ", "."},
	    [RP_THREADED_RANKS] = {"Several threads call MPI on ",
	                           "; the one longest in MPI counts."},
	    [RP_UNCHECKED_CLOCKS] = {"The messages do not confirm the clocks of ",
	                             "; if they are off, so are the waits."},
	    [RP_UNRECEIVED_SENDS] = {"send", "no matching receive"},
	    [RP_UNSENT_RECEIVES] = {"receive", "no matching send"},
	    [RP_PARTIAL_COLLECTIVES] = {"collective", "members missing"}};

	if (!waits->gaps[gap].ranks.n)
		return;
	if (gap >= RP_UNRECEIVED_SENDS)
		add_unmatched(out, waits->gaps[gap].count, words[gap][0], words[gap][1]);
	else
		rp_buf_adds(out, words[gap][0]);
	add_ranks(out, &waits->gaps[gap].ranks);
	rp_buf_adds(out, gap >= RP_UNRECEIVED_SENDS ? "." : words[gap][1]);
}

void
rp_add_problem_sentence(struct rp_buf *out, const struct rp_waits *waits)
{
	static const char *const sentences[] = {
	    [RP_WAITS_FINE] = "",
	    [RP_WAITS_FAILED] = "the records could not be analysed",
	    [RP_WAITS_NO_MPI] =
	        "the input has no MPI calls; measure an MPI program with trace-run --trace --sample",
	    [RP_WAITS_REDUCED] =
	        "the input was reduced with the threads of each rank added up; use the "
	        "records from before trace-fold or trace-gather reduced them",
	    [RP_WAITS_CLOCKS_CONFLICT] =
	        "the ranks' clocks disagree and cannot be aligned; a clock may have "
	        "jumped, or the input may mix two runs",
	    [RP_WAITS_CLOCKS_UNLINKED] =
	        "the ranks' clocks disagree and cannot be aligned, because messages "
	        "do not go both to and from "};

	rp_buf_adds(out, sentences[waits->problem]);
	if (waits->problem == RP_WAITS_CLOCKS_UNLINKED)
		add_ranks(out, &waits->gaps[RP_UNCHECKED_CLOCKS].ranks);
}

static void
add_distances(struct rp_buf *out, const struct rp_traffic_pattern *pattern)
{
	rp_buf_printf(out, " %.0f%% goes to ranks that are ", 100 * pattern->distance_share);
	for (size_t i = 0; i < pattern->distance_count; i++)
		rp_buf_printf(out, "%s%d",
		              !i                                ? ""
		              : i + 1 < pattern->distance_count ? ", "
		                                                : " or ",
		              pattern->distances[i]);
	rp_buf_adds(out, " away.");
}

void
rp_add_pattern_sentence(struct rp_buf *out, const struct rp_waits *waits)
{
	struct rp_traffic_pattern pattern = rp_traffic_pattern(&waits->traffic);

	if (!pattern.senders) {
		rp_buf_adds(out, waits->used_sends ? "The input does not say who sent to whom."
		                                   : "The input has no point-to-point messages.");
		return;
	}
	rp_buf_printf(out, "%" PRId64 " %s to %" PRId64, pattern.senders,
	              pattern.senders == 1 ? "rank sends" : "ranks each send", pattern.least_peers);
	if (pattern.most_peers > pattern.least_peers)
		rp_buf_printf(out, "-%" PRId64, pattern.most_peers);
	rp_buf_adds(out, pattern.most_peers == 1 ? " rank." : " ranks.");
	if (waits->ranks > 3 && pattern.hub_share > 0.8)
		rp_buf_printf(out, " %.0f%% goes to or from rank %d.", 100 * pattern.hub_share,
		              pattern.hub);
	else if (waits->ranks > 3 && pattern.least_peers >= waits->ranks - 1)
		rp_buf_adds(out, " That is all to all.");
	else if (waits->ranks > 3 && pattern.distance_share > 0.8)
		add_distances(out, &pattern);
}
