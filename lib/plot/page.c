/*
 * Filling in page.html. There {{NAME}} stands for a part, and what lies between {{#NAME}} and
 * {{/NAME}} is kept only if the data has that section. Nothing that is filled in is read again.
 */
#include <assert.h>

#include "plot/palette.h"
#include "plot/pictures.h"

/* The timeline comes last, and is as fine as these leave room for. */
enum { PAGE_BYTES = 4900000, TIMELINE_BYTES = 3600000 };

static bool
has_section(const struct rp_plot_data *data, struct rp_str name)
{
	const struct {
		const char *name;
		bool is_there;
	} sections[] = {
	    {"verdict", data->has_verdict},
	    {"stacks", data->has_stacks},
	    {"causes", data->has_causes},
	    {"efficiency", data->has_efficiency},
	    {"critical", data->has_critical_path},
	    {"matrix", data->has_matrix},
	    {"change", data->has_changes},
	    {"flame", data->has_cost},
	    {"imbalance", data->breakdown.imbalances.n > 0},
	    {"timeline", data->has_timeline},
	    {"heatmap", data->has_heatmap},
	};

	for (size_t i = 0; i < RP_COUNT(sections); i++)
		if (rp_str_is(name, sections[i].name))
			return sections[i].is_there;
	return false;
}

static void
label_flame(struct rp_markup *doc)
{
	rp_label_flame(doc, &doc->data->flame);
}

static void
label_change(struct rp_markup *doc)
{
	rp_label_flame(doc, &doc->data->change_flame);
}

static void
put_style(struct rp_markup *doc)
{
	rp_buf_adds(&doc->out, rp_page_css);
	rp_palette_css(&doc->out);
}

static void
put_script(struct rp_markup *doc)
{
	rp_buf_adds(&doc->out, rp_page_script);
}

static void
put_flame(struct rp_markup *doc)
{
	rp_flame_json(doc, &doc->data->flame);
}

static void
put_change(struct rp_markup *doc)
{
	rp_flame_json(doc, &doc->data->change_flame);
}

static void
put_timeline(struct rp_markup *doc)
{
	size_t taken = RP_MIN(doc->out.n + strlen(rp_page_script), PAGE_BYTES);

	rp_timeline_json(doc, RP_MIN(PAGE_BYTES - taken, TIMELINE_BYTES));
}

/* Any words that a part leaves with the doc are put as text. */
static const struct part {
	const char *name;
	void (*fill)(struct rp_markup *doc);
} parts[] = {
    {"title", rp_label_page_title},
    {"style", put_style},
    {"gaps", rp_label_gaps},
    {"summary", rp_draw_summary},
    {"verdict", rp_draw_verdict},
    {"findings", rp_draw_findings},
    {"causes", rp_draw_causes},
    {"efficiencies", rp_draw_efficiencies},
    {"critical", rp_draw_critical_path},
    {"pairs", rp_draw_heaviest_pairs},
    {"about-waiting", rp_label_waiting},
    {"about-matrix", rp_label_matrix},
    {"matrix-data", rp_matrix_json},
    {"stacks", rp_draw_stacks},
    {"imbalance", rp_draw_imbalance},
    {"changes", rp_draw_changes},
    {"about-change", label_change},
    {"about-flame", label_flame},
    {"about-timeline", rp_label_timeline},
    {"about-heatmap", rp_label_heatmap},
    {"change-data", put_change},
    {"flame-data", put_flame},
    {"heatmap-data", rp_heatmap_json},
    {"timeline-data", put_timeline},
    {"script", put_script},
};

static void
fill_part(struct rp_markup *doc, struct rp_str name)
{
	const struct part *part = parts;

	while (!rp_str_is(name, part->name)) {
		part++;
		assert(part < parts + RP_COUNT(parts));
	}
	part->fill(doc);
	rp_put_markup(doc);
}

void
rp_draw_page(struct rp_markup *doc)
{
	const char *at = rp_page_html;
	int hidden =
	    0; /* how many of the sections around here are left out, or inside one that is */

	for (const char *open; (open = strstr(at, "{{"));) {
		struct rp_str name = rp_str_between(open + 2, strstr(open, "}}"));

		if (!hidden)
			rp_buf_add(&doc->out, rp_str_between(at, open));
		at = name.p + name.n + 2;
		if (rp_str_skip(&name, "#"))
			hidden += hidden || !has_section(doc->data, name);
		else if (rp_str_skip(&name, "/"))
			hidden -= hidden > 0;
		else if (!hidden)
			fill_part(doc, name);
	}
	rp_buf_adds(&doc->out, at);
}
