/* Prints what both layouts of a profile share: the summary of the time, and what is missing. */
#include "calltree/function_frames.h"
#include "profile/print_profile.h"
#include "text/units.h"

enum { UNFINISHED_SHOWN = 20, MISSED_SAMPLES = 20 };

void
rp_add_frame_name(struct rp_buf *out, struct rp_frame frame)
{
	rp_show(out, frame.name);
	if (frame.place.n) {
		rp_buf_adds(out, " at ");
		rp_show(out, frame.place);
	}
}

bool
rp_place_is_worth_showing(const struct rp_breakdown *breakdown, struct rp_frame frame)
{
	return frame.place.n &&
	       (rp_place_module(frame.place).n == frame.place.n || rp_frame_is_measured(frame) ||
	        rp_str_is(frame.name, RP_UNNAMED) || !breakdown->summary.sample_rate);
}

void
rp_add_path_names(struct rp_buf *out, struct rp_str path)
{
	struct rp_str frame;

	while (rp_path_next(&path, &frame)) {
		rp_add_frame_name(out, rp_frame_split(frame));
		rp_buf_adds(out, path.n ? "/" : "");
	}
}

void
rp_add_seconds(struct rp_buf *out, double seconds)
{
	if (seconds > 0)
		rp_format_duration_padded(out, seconds * 1e9);
	else
		rp_buf_addc(out, '0');
}

const char *
rp_activity_name(const struct rp_time_summary *summary, enum rp_activity activity)
{
	static const char *const sampled[] = {"computing", "MPI", "file I/O", "other waiting"};
	static const char *const unsampled[] = {"outside MPI", "MPI", "file I/O through MPI",
	                                        "other waiting"};

	if (summary->sample_rate)
		return sampled[activity];
	return activity > RP_IN_MPI && !(summary->average[activity] > 0) ? NULL
	                                                                 : unsampled[activity];
}

static void
add_activity(struct rp_buf *out, const struct rp_breakdown *breakdown, enum rp_activity activity)
{
	const char *name = rp_activity_name(&breakdown->summary, activity);
	const struct rp_time_summary *summary = &breakdown->summary;
	struct rp_buf amount = {0};

	if (!name)
		return;
	rp_add_seconds(&amount, summary->average[activity]);
	rp_buf_printf(out, "%5.1f%% %8s  %s", summary->share[activity], rp_buf_cstr(&amount), name);
	if (activity == RP_COMPUTING && summary->most > 0 && breakdown->ranks > 1) {
		rp_buf_adds(out, " (least ");
		rp_add_seconds(out, summary->least);
		rp_buf_printf(out, " on rank %d, most ", summary->least_rank);
		rp_add_seconds(out, summary->most);
		rp_buf_printf(out, " on rank %d)", summary->most_rank);
	}
	rp_buf_addc(out, '\n');
	rp_buf_free(&amount);
}

/* Each note is printed only if it concerns at least a fifth of the time outside MPI. */
static void
add_sampling_notes(struct rp_buf *out, const struct rp_breakdown *breakdown)
{
	const struct rp_time_summary *summary = &breakdown->summary;
	double outside = summary->average[RP_COMPUTING] + summary->average[RP_IN_FILE_IO] +
	                 summary->average[RP_OTHER_WAITING];

	if (summary->unnamed > outside / 5) {
		rp_buf_printf(
		    out, "%.0f%% of the time outside MPI is in code without names, most of all in ",
		    100 * summary->unnamed / outside);
		rp_show(out, summary->unnamed_module);
		rp_buf_adds(
		    out,
		    ".\nFor names, install its debug symbols or use an unstripped build, and measure again.\n");
	}
	if (breakdown->outside.max > outside / 5 &&
	    breakdown->outside.max * summary->sample_rate >= MISSED_SAMPLES) {
		rp_add_seconds(out, breakdown->outside.max);
		if (breakdown->outside.maxrank >= 0)
			rp_buf_printf(out, " on rank %d", breakdown->outside.maxrank);
		rp_buf_adds(out, " got no samples, so that time is in no function here.\n");
	}
}

void
rp_add_time_summary(struct rp_buf *out, const struct rp_breakdown *breakdown)
{
	const struct rp_time_summary *summary = &breakdown->summary;

	if (!breakdown->has_summary)
		return;
	rp_buf_printf(out, "\nSUMMARY (average per rank%s):\n",
	              summary->has_threads ? ", with its threads added up" : "");
	for (int activity = 0; activity < RP_ACTIVITIES; activity++)
		add_activity(out, breakdown, activity);
	if (summary->done_early >= 0.02 * breakdown->total && summary->last_rank >= 0) {
		rp_buf_printf(out, "Rank %d ends last: the average rank is done ",
		              summary->last_rank);
		rp_add_seconds(out, summary->done_early);
		rp_buf_adds(out, breakdown->rank_status.in_state[RP_FINALIZED].n
		                     ? " before, in MPI_Finalize.\n"
		                     : " before.\n");
	}
	if (breakdown->gaps.unseen.n)
		rp_buf_adds(out,
		            "Time in MPI calls that were not seen does not count as MPI here.\n");
	if (summary->sample_rate)
		add_sampling_notes(out, breakdown);
	else if (!summary->has_functions)
		rp_buf_adds(
		    out,
		    "To see which functions take the time outside MPI, use trace-run --sample.\n");
}

static void
add_ranks(struct rp_buf *out, const struct rp_breakdown *breakdown, const char *what,
          const struct rp_rankset *ranks)
{
	if (!ranks->n)
		return;
	rp_buf_printf(out, "\n%s: ", what);
	rp_rank_status_phrase(out, &breakdown->rank_status, ranks, RP_USUAL_RANGES);
	rp_buf_addc(out, '\n');
}

void
rp_add_unfinished(struct rp_buf *out, const struct rp_breakdown *breakdown)
{
	size_t count = breakdown->unfinished.n;
	struct rp_buf path = {0};

	if (count)
		rp_buf_adds(out,
		            "\nUNFINISHED (still open when the run ended; counted until then):\n");
	for (size_t i = 0; i < RP_MIN(count, UNFINISHED_SHOWN); i++) {
		const struct rp_stat *stat = rp_stats_row(breakdown->stats, breakdown->metric_index,
		                                          RP_DOWN, breakdown->unfinished.v[i]);

		rp_buf_adds(out, "  ");
		rp_add_path_names(
		    out, rp_tree_path(breakdown->paths, breakdown->unfinished.v[i], &path));
		if (rp_rankset_count(stat->open) < breakdown->ranks) {
			rp_buf_adds(out, "\n    on ");
			rp_rankset_phrase(out, stat->open, RP_USUAL_RANGES);
		}
		rp_buf_addc(out, '\n');
	}
	if (count > UNFINISHED_SHOWN)
		rp_buf_printf(out, "  and %zu more\n", count - UNFINISHED_SHOWN);
	rp_buf_free(&path);
}

void
rp_add_probe_gaps(struct rp_buf *out, const struct rp_probe_gaps *gaps, const char *prefix)
{
	static const char *const sentences[RP_PROBE_GAPS] = {
	    [RP_GAP_STATIC] = "MPI calls were not seen, because the program is linked statically.",
	    [RP_GAP_BYPASSED] =
	        "MPI calls were not seen, because they bypass the probe, as with dlsym.",
	    [RP_GAP_UNKNOWN_MPI] =
	        "MPI calls were not seen, because the probe does not know this MPI.",
	    [RP_GAP_NO_PROBE] = "MPI calls were not seen, because the probe was not loaded.",
	    [RP_GAP_PATHS] =
	        "the probe ran out of room for call paths, so some calls count for their callers.",
	    [RP_GAP_SPANS] = "the probe ran out of room for the trace, so some spans are missing.",
	    [RP_GAP_DETAILS] =
	        "the probe ran out of room for details of messages. Times are not affected."};

	for (int gap = 0; gap < RP_PROBE_GAPS; gap++) {
		if (!gaps->ranks[gap].n)
			continue;
		rp_buf_printf(out, "%sOn ", prefix);
		rp_rankset_phrase(out, &gaps->ranks[gap], RP_USUAL_RANGES);
		rp_buf_printf(out, ", %s\n", sentences[gap]);
	}
}

void
rp_add_lost_ranks(struct rp_buf *out, const struct rp_breakdown *breakdown)
{
	add_ranks(out, breakdown, "KILLED", &breakdown->rank_status.in_state[RP_KILLED]);
	add_ranks(out, breakdown, "UNREADABLE", &breakdown->rank_status.in_state[RP_UNREADABLE]);
	add_ranks(out, breakdown, "MISSING (no records, so in none of these figures)",
	          &breakdown->missing);
	if (rp_probe_gaps_any(&breakdown->gaps))
		rp_buf_adds(out, "\nNOT RECORDED:\n");
	rp_add_probe_gaps(out, &breakdown->gaps, "  ");
}
