/*
 * What the SVG pictures share. They use no script and no style sheet, so that slides and
 * converters show them as browsers do. Each function takes its words from the doc.
 */
#ifndef PLOT_SVG_H
#define PLOT_SVG_H

#include "plot/markup.h"
#include "plot/palette.h"

/* In pixels. A character's width is generous, since the font is the viewer's. */
enum { RP_SVG_WIDTH = 1280, RP_SVG_MARGIN = 24, RP_SVG_LINE = 18, RP_SVG_CHAR = 7 };

#define RP_INK "#1c2128"
#define RP_MUTED "#59636e"
#define RP_RULE "#b8c0c9"

/* Draws the title, the doc's words on how to read the picture, and the gaps. Returns the next y. */
int rp_svg_begin(struct rp_markup *doc, const char *fallback_title);

/* Makes a document of what was drawn, which reaches down to BOTTOM. */
void rp_svg_end(struct rp_markup *doc, int bottom);

enum rp_anchor { RP_FROM, RP_AROUND, RP_UP_TO };

/* Y is the middle of the line. */
void rp_svg_text(struct rp_markup *doc, double x, double y, enum rp_anchor anchor,
                 const char *fill);

/* With the words as its tooltip, if there are any. */
void rp_svg_rect(struct rp_markup *doc, double x, double y, double width, double height,
                 uint32_t fill);

/* Where the next entry of a legend goes. Entries flow from the margin, and wrap. */
struct rp_legend {
	int x, y;
};

void rp_svg_legend_title(struct rp_markup *doc, struct rp_legend *legend);
void rp_svg_legend_entry(struct rp_markup *doc, struct rp_legend *legend, uint32_t fill);

/* The least of ..., 0.5, 1, 2, 5, 10, ... that is at least STEP. */
double rp_round_step(double step);

#endif
