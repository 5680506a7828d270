/* The wording that all pictures share. */
#include <math.h>

#include "plot/markup.h"
#include "text/units.h"

enum { NAME_BYTES = 200, PLACE_BYTES = 80, UNIT_BYTES = 24, TITLE_BYTES = 600, PATH_FRAMES = 4 };

/* An escape takes four bytes for each that it stands for. */
static void
say_at_most(struct rp_markup *pen, struct rp_str escaped, size_t bytes)
{
	size_t from = pen->text.n;

	rp_show(&pen->text, rp_str_head(escaped, 4 * bytes + 16));
	rp_limit_text(pen, from, bytes);
}

void
rp_label_name(struct rp_markup *pen, struct rp_str escaped)
{
	say_at_most(pen, escaped, NAME_BYTES);
}

void
rp_label_frame(struct rp_markup *pen, struct rp_frame frame)
{
	bool is_unnamed = rp_str_is(frame.name, RP_UNNAMED);

	rp_label_name(pen, frame.name);
	if (frame.place.n) {
		rp_words(pen, is_unnamed ? " in " : " at ");
		say_at_most(pen, rp_str_basename(frame.place), PLACE_BYTES);
	}
}

void
rp_label_path(struct rp_markup *pen, const struct rp_tree *tree, uint32_t node)
{
	uint32_t nodes[PATH_FRAMES], count = 0;

	for (; node != RP_ROOT && count < PATH_FRAMES; node = rp_tree_parent(tree, node))
		nodes[count++] = node;
	if (node != RP_ROOT)
		rp_words(pen, "… › ");
	while (count-- > 0) {
		rp_label_frame(pen, rp_frame_split(rp_tree_frame(tree, nodes[count])));
		rp_buf_adds(&pen->text, count ? " › " : "");
	}
}

void
rp_label_count(struct rp_markup *pen, rp_sum count)
{
	struct rp_buf digits = {0};

	rp_buf_add_number(&digits, count);
	for (size_t i = 0; i < digits.n; i++) {
		if (i && (digits.n - i) % 3 == 0)
			rp_buf_addc(&pen->text, ',');
		rp_buf_addc(&pen->text, digits.p[i]);
	}
	rp_buf_free(&digits);
}

void
rp_label_counted(struct rp_markup *pen, rp_sum count, const char *noun)
{
	rp_label_count(pen, count);
	rp_words(pen, " %s%s", noun, count == 1 ? "" : "s");
}

void
rp_label_seconds(struct rp_markup *pen, double seconds)
{
	rp_format_seconds(&pen->text, seconds);
}

void
rp_label_unit(struct rp_markup *pen, const struct rp_flame *flame)
{
	say_at_most(pen, flame->unit.n ? flame->unit : flame->metric, UNIT_BYTES);
}

void
rp_label_amount(struct rp_markup *pen, const struct rp_flame *flame, double amount)
{
	if (flame->is_time) {
		rp_label_seconds(pen, amount);
		return;
	}
	rp_format_prefixed(&pen->text, amount);
	rp_label_unit(pen, flame);
}

void
rp_label_title(struct rp_markup *pen, const char *fallback)
{
	const struct rp_plot_data *survey = pen->survey;
	size_t from = pen->text.n;

	if (survey->options->title)
		rp_buf_add_visible(&pen->text, rp_str(survey->options->title));
	else if (survey->program.n)
		rp_label_name(pen, rp_str_basename(rp_buf_str(&survey->program)));
	else
		rp_buf_adds(&pen->text, fallback);
	rp_limit_text(pen, from, TITLE_BYTES);
}

static void
say_ranks_line(struct rp_markup *pen, const char *what, const struct rp_rankset *ranks)
{
	size_t from = pen->text.n;

	if (!ranks->n)
		return;
	rp_words(pen, "%s: ", what);
	rp_rank_status_phrase(&pen->text, &pen->survey->breakdown.census, ranks, RP_USUAL_RANGES);
	rp_limit_text(pen, from, TITLE_BYTES);
	rp_words(pen, ".\n");
}

void
rp_label_gaps(struct rp_markup *pen)
{
	const struct rp_intake *intake = pen->survey->intake;
	const struct rp_breakdown *breakdown = &pen->survey->breakdown;

	if (intake->incomplete)
		rp_words(pen, "Incomplete input: its producer failed or still runs.\n");
	if (intake->skipped) {
		rp_words(pen, "Skipped: ");
		rp_label_counted(pen, intake->skipped, "bad line");
		rp_words(pen, ".\n");
	}
	say_ranks_line(pen, "Killed", &breakdown->census.in_state[RP_KILLED]);
	say_ranks_line(pen, "Unreadable", &breakdown->census.in_state[RP_UNREADABLE]);
	say_ranks_line(pen, "Missing, so in none of the figures", &breakdown->missing);
	if (breakdown->unfinished.n) {
		rp_words(pen, "Still open when the run ended, and counted until then: ");
		rp_label_path(pen, breakdown->paths, breakdown->unfinished.v[0]);
		if (breakdown->unfinished.n > 1)
			rp_words(pen, " and %zu more", breakdown->unfinished.n - 1);
		rp_words(pen, ".\n");
	}
}
