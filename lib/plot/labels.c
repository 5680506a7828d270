/* The wording that all pictures share. */
#include <inttypes.h>
#include <math.h>

#include "calltree/function_frames.h"
#include "plot/markup.h"
#include "profile/print_profile.h"
#include "profile/read_costs.h"
#include "profile/short_names.h"
#include "text/units.h"
#include "waits/wait_sentences.h"

enum { NAME_BYTES = 200, PLACE_BYTES = 80, UNIT_BYTES = 24, TITLE_BYTES = 600, PATH_FRAMES = 4 };

/* A C++ function's name is shortened, and a tooltip has more of it. */
enum { FUNCTION_COLUMNS = 60, FULL_NAME_BYTES = 120 };

/* An escape takes four bytes for each that it stands for. */
static void
label_at_most(struct rp_markup *doc, struct rp_str escaped, size_t bytes)
{
	size_t from = doc->text.n;

	rp_show(&doc->text, rp_str_head(escaped, 4 * bytes + 16));
	rp_limit_text(doc, from, bytes);
}

void
rp_label_name(struct rp_markup *doc, struct rp_str escaped)
{
	label_at_most(doc, escaped, NAME_BYTES);
}

static void
label_place(struct rp_markup *doc, struct rp_frame frame)
{
	rp_words(doc, rp_str_is(frame.name, RP_UNNAMED) ? " in " : " at ");
	label_at_most(doc, rp_str_basename(frame.place), PLACE_BYTES);
}

static bool
has_namespaces(struct rp_frame frame)
{
	return !rp_frame_is_measured(frame) && memmem(frame.name.p, frame.name.n, "::", 2);
}

static bool
shows_place(const struct rp_markup *doc, struct rp_frame frame)
{
	return rp_place_is_worth_showing(&doc->data->breakdown, frame);
}

static void
label_short_name(struct rp_markup *doc, struct rp_str escaped)
{
	struct rp_buf shown = {0};
	size_t from = doc->text.n;

	rp_show(&shown, escaped);
	rp_add_short_name(&doc->text, rp_buf_str(&shown), FUNCTION_COLUMNS);
	rp_limit_text(doc, from, NAME_BYTES);
	rp_buf_free(&shown);
}

void
rp_label_frame(struct rp_markup *doc, struct rp_frame frame)
{
	if (rp_frame_class_of(frame) == RP_FRAME_WAITING)
		rp_words(doc, "waiting: ");
	(has_namespaces(frame) ? label_short_name : rp_label_name)(doc, frame.name);
	if (shows_place(doc, frame))
		label_place(doc, frame);
}

void
rp_label_full_frame(struct rp_markup *doc, const char *before, struct rp_frame frame)
{
	if (!has_namespaces(frame) && shows_place(doc, frame) == (frame.place.n > 0))
		return;
	rp_buf_adds(&doc->text, before);
	label_at_most(doc, frame.name, FULL_NAME_BYTES);
	if (frame.place.n)
		label_place(doc, frame);
}

/* Samples cover all of a thread's time but that in MPI_Init and MPI_Finalize. */
const char *
rp_gap_name(const struct rp_plot_data *data)
{
	return data->breakdown.summary.sample_rate ? "not measured, as in MPI_Init"
	                                           : "in no region";
}

void
rp_label_path(struct rp_markup *doc, const struct rp_tree *tree, uint32_t node)
{
	uint32_t nodes[PATH_FRAMES], count = 0;

	for (; node != RP_ROOT && count < PATH_FRAMES; node = rp_tree_parent(tree, node))
		nodes[count++] = node;
	if (node != RP_ROOT)
		rp_words(doc, "… › ");
	while (count-- > 0) {
		rp_label_frame(doc, rp_frame_split(rp_tree_frame(tree, nodes[count])));
		rp_buf_adds(&doc->text, count ? " › " : "");
	}
}

void
rp_label_count(struct rp_markup *doc, rp_sum count)
{
	struct rp_buf digits = {0};

	rp_buf_add_number(&digits, count);
	for (size_t i = 0; i < digits.n; i++) {
		if (i && (digits.n - i) % 3 == 0)
			rp_buf_addc(&doc->text, ',');
		rp_buf_addc(&doc->text, digits.p[i]);
	}
	rp_buf_free(&digits);
}

void
rp_label_counted(struct rp_markup *doc, rp_sum count, const char *noun)
{
	rp_label_count(doc, count);
	rp_words(doc, " %s%s", noun, count == 1 ? "" : "s");
}

void
rp_label_seconds(struct rp_markup *doc, double seconds)
{
	rp_format_seconds(&doc->text, seconds);
}

void
rp_label_unit(struct rp_markup *doc, const struct rp_flame *flame)
{
	label_at_most(doc, flame->unit.n ? flame->unit : flame->metric, UNIT_BYTES);
}

void
rp_label_amount(struct rp_markup *doc, const struct rp_flame *flame, double amount)
{
	if (flame->is_time) {
		rp_label_seconds(doc, amount);
		return;
	}
	rp_format_prefixed(&doc->text, amount);
	rp_label_unit(doc, flame);
}

void
rp_label_change(struct rp_markup *doc, double was, double now)
{
	double percent = was > 0 ? fabs(100 * (now / was - 1)) : 0;

	if (now == was || (was > 0 && percent < 0.05))
		rp_words(doc, "same");
	else if (was > 0 && now > 0)
		rp_words(doc, "%s%.*f%%", now < was ? "−" : "+", percent < 10, percent);
	else
		rp_buf_adds(&doc->text, now > 0 ? "new" : "gone");
}

void
rp_label_title(struct rp_markup *doc, const char *fallback)
{
	const struct rp_plot_data *data = doc->data;
	size_t from = doc->text.n;

	if (data->options->title)
		rp_buf_add_visible(&doc->text, rp_str(data->options->title));
	else if (data->program.n)
		rp_label_name(doc, rp_str_basename(rp_buf_str(&data->program)));
	else
		rp_buf_adds(&doc->text, fallback);
	rp_limit_text(doc, from, TITLE_BYTES);
}

static void
label_ranks_line(struct rp_markup *doc, const char *what, const struct rp_rankset *ranks)
{
	size_t from = doc->text.n;

	if (!ranks->n)
		return;
	rp_words(doc, "%s: ", what);
	rp_rank_status_phrase(&doc->text, &doc->data->breakdown.rank_status, ranks,
	                      RP_USUAL_RANGES);
	rp_limit_text(doc, from, TITLE_BYTES);
	rp_words(doc, ".\n");
}

static void
label_too_few_runs(struct rp_markup *doc, const struct rp_changes *changes)
{
	if (!changes->runs_now || changes->is_tested || rp_metric_is_count(changes->metric.p))
		return;
	if (changes->runs_now + changes->runs_before == 2)
		rp_words(doc, "One run a side is too few to tell a change from noise.\n");
	else
		rp_words(doc,
		         "Medians of %" PRId64 " and %" PRId64
		         " runs: too few to tell a change from noise.\n",
		         changes->runs_before, changes->runs_now);
}

/* Missing and killed ranks are named with the profile's gaps. */
static void
label_gaps_in_waits(struct rp_markup *doc, const struct rp_waits *waits)
{
	if (waits->problem >= RP_WAITS_CLOCKS_CONFLICT) {
		rp_words(doc, "Efficiency and waiting are not shown: ");
		rp_add_problem_sentence(&doc->text, waits);
		rp_words(doc, ".\n");
	}
	for (int gap = RP_UNTRACED_RANKS; doc->data->has_efficiency && gap < RP_WAITS_GAPS; gap++) {
		rp_add_gap_sentence(&doc->text, waits, gap);
		rp_buf_adds(&doc->text, waits->gaps[gap].ranks.n ? "\n" : "");
	}
}

void
rp_label_gaps(struct rp_markup *doc)
{
	const struct rp_intake *intake = doc->data->intake;
	const struct rp_breakdown *breakdown = &doc->data->breakdown;

	if (intake->incomplete)
		rp_words(doc, "Incomplete input: its producer failed or still runs.\n");
	if (intake->skipped) {
		rp_words(doc, "Skipped: ");
		rp_label_counted(doc, intake->skipped, "bad line");
		rp_words(doc, ".\n");
	}
	label_too_few_runs(doc, &doc->data->changes);
	if (doc->data->changes.has_gaps)
		rp_words(
		    doc,
		    "The probe could not record all of these runs; trace-diff says what is missing.\n");
	rp_add_probe_gaps(&doc->text, &breakdown->gaps, "");
	label_ranks_line(doc, "Killed", &breakdown->rank_status.in_state[RP_KILLED]);
	label_ranks_line(doc, "Unreadable", &breakdown->rank_status.in_state[RP_UNREADABLE]);
	label_ranks_line(doc, "Missing, so in none of the figures", &breakdown->missing);
	if (doc->data->waits)
		label_gaps_in_waits(doc, doc->data->waits);
	if (breakdown->unfinished.n) {
		rp_words(doc, "Still open when the run ended, and counted until then: ");
		rp_label_path(doc, breakdown->paths, breakdown->unfinished.v[0]);
		if (breakdown->unfinished.n > 1)
			rp_words(doc, " and %zu more", breakdown->unfinished.n - 1);
		rp_words(doc, ".\n");
	}
}
