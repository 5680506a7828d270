/*
 * Filling in page.html. There {{NAME}} stands for a part, and what lies between {{#NAME}} and
 * {{/NAME}} is kept only if the survey has that section. Nothing that is filled in is read again.
 */
#include <assert.h>

#include "plot/palette.h"
#include "plot/pictures.h"

/* The timeline comes last, and is as fine as these leave room for. */
enum { PAGE_BYTES = 4900000, TIMELINE_BYTES = 2500000 };

static bool
has_section(const struct rp_plot_data *survey, struct rp_str name)
{
	const struct {
		const char *name;
		bool is_there;
	} sections[] = {
	    {"verdict", survey->has_verdict},
	    {"stacks", survey->has_stacks},
	    {"change", survey->has_changes},
	    {"flame", survey->has_cost},
	    {"imbalance", survey->breakdown.imbalanced_count > 0},
	    {"timeline", survey->has_timeline},
	    {"heatmap", survey->has_heatmap},
	};

	for (size_t i = 0; i < RP_COUNT(sections); i++)
		if (rp_str_is(name, sections[i].name))
			return sections[i].is_there;
	return false;
}

static void
say_title(struct rp_markup *pen)
{
	rp_label_title(pen, pen->survey->has_changes ? "A comparison" : "A run");
}

static void
say_flame(struct rp_markup *pen)
{
	rp_label_flame(pen, &pen->survey->flame);
}

static void
say_change(struct rp_markup *pen)
{
	rp_label_flame(pen, &pen->survey->change_flame);
}

static void
put_style(struct rp_markup *pen)
{
	rp_buf_adds(&pen->out, rp_page_css);
	rp_palette_css(&pen->out);
}

static void
put_script(struct rp_markup *pen)
{
	rp_buf_adds(&pen->out, rp_page_script);
}

static void
put_flame(struct rp_markup *pen)
{
	rp_flame_json(pen, &pen->survey->flame);
}

static void
put_change(struct rp_markup *pen)
{
	rp_flame_json(pen, &pen->survey->change_flame);
}

static void
put_timeline(struct rp_markup *pen)
{
	size_t taken = RP_MIN(pen->out.n + strlen(rp_page_script), PAGE_BYTES);

	rp_timeline_json(pen, RP_MIN(PAGE_BYTES - taken, TIMELINE_BYTES));
}

/* Any words that a part leaves with the pen are put as text. */
static const struct part {
	const char *name;
	void (*fill)(struct rp_markup *pen);
} parts[] = {
    {"title", say_title},
    {"style", put_style},
    {"gaps", rp_label_gaps},
    {"summary", rp_draw_summary},
    {"verdict", rp_draw_verdict},
    {"waits", rp_draw_waits},
    {"stacks", rp_draw_stacks},
    {"imbalance", rp_draw_imbalance},
    {"about-change", say_change},
    {"about-flame", say_flame},
    {"about-timeline", rp_label_timeline},
    {"about-heatmap", rp_label_heatmap},
    {"change-data", put_change},
    {"flame-data", put_flame},
    {"heatmap-data", rp_heatmap_json},
    {"timeline-data", put_timeline},
    {"script", put_script},
};

static void
fill_part(struct rp_markup *pen, struct rp_str name)
{
	const struct part *part = parts;

	while (!rp_str_is(name, part->name)) {
		part++;
		assert(part < parts + RP_COUNT(parts));
	}
	part->fill(pen);
	rp_put_markup(pen);
}

void
rp_draw_page(struct rp_markup *pen)
{
	const char *at = rp_page_html;
	bool kept = true;

	for (const char *open; (open = strstr(at, "{{"));) {
		struct rp_str name = rp_str_between(open + 2, strstr(open, "}}"));

		if (kept)
			rp_buf_add(&pen->out, rp_str_between(at, open));
		at = name.p + name.n + 2;
		if (rp_str_skip(&name, "#"))
			kept = has_section(pen->survey, name);
		else if (rp_str_skip(&name, "/"))
			kept = true;
		else if (kept)
			fill_part(pen, name);
	}
	rp_buf_adds(&pen->out, at);
}
