/* Writes the headings, text and legends of SVG pictures. */
#include <math.h>

#include "plot/svg.h"

enum {
	LINE_CHARS = (RP_SVG_WIDTH - 2 * RP_SVG_MARGIN) / RP_SVG_CHAR,
	SWATCH = 12,
	ENTRY_CHARS = 44
};

#define WARNING "#a52a16"

void
rp_svg_text(struct rp_markup *doc, double x, double y, enum rp_anchor anchor, const char *fill)
{
	static const char *const anchors[] = {"", " text-anchor=\"middle\"",
	                                      " text-anchor=\"end\""};

	rp_put(doc, "<text x=\"%.1f\" y=\"%.1f\" fill=\"%s\"%s>", x, y + 4, fill, anchors[anchor]);
	rp_put_between(doc, "", "</text>\n");
}

void
rp_svg_rect(struct rp_markup *doc, double x, double y, double width, double height, uint32_t fill)
{
	rp_put(doc, "<rect x=\"%.6g\" y=\"%.6g\" width=\"%.5g\" height=\"%.5g\" fill=\"#%06x\"", x,
	       y, width, height, fill);
	if (doc->text.n)
		rp_put_between(doc, "><title>", "</title></rect>\n");
	else
		rp_put(doc, "/>\n");
}

static int
draw_lines(struct rp_markup *doc, int y, const char *fill)
{
	char *all = rp_strdup(rp_buf_str(&doc->text));

	doc->text.n = 0;
	for (struct rp_str left = rp_str(all); left.n; y += RP_SVG_LINE) {
		rp_buf_add(&doc->text, rp_str_cut(&left, '\n'));
		rp_keep_start(doc, LINE_CHARS);
		rp_svg_text(doc, RP_SVG_MARGIN, y, RP_FROM, fill);
	}
	free(all);
	return y;
}

int
rp_svg_begin(struct rp_markup *doc, const char *fallback_title)
{
	int y = draw_lines(doc, 58, RP_MUTED);

	rp_label_gaps(doc);
	y = draw_lines(doc, y, WARNING);
	rp_label_title(doc, fallback_title);
	rp_keep_start(doc, LINE_CHARS / 2);
	rp_put(doc,
	       "<text x=\"%d\" y=\"38\" font-size=\"20\" font-weight=\"bold\" fill=\"" RP_INK "\">",
	       RP_SVG_MARGIN);
	rp_put_between(doc, "", "</text>\n");
	return y + 8;
}

void
rp_svg_end(struct rp_markup *doc, int bottom)
{
	struct rp_buf body = doc->out;
	int height = bottom + RP_SVG_MARGIN;

	doc->out = (struct rp_buf){0};
	rp_put(
	    doc,
	    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\""
	    " font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\">\n",
	    RP_SVG_WIDTH, height, RP_SVG_WIDTH, height);
	rp_svg_rect(doc, 0, 0, RP_SVG_WIDTH, height, RP_PAPER);
	rp_buf_add(&doc->out, rp_buf_str(&body));
	rp_put(doc, "</svg>\n");
	rp_buf_free(&body);
}

/* Returns where the words and EXTRA pixels before them begin. */
static int
take_room(const struct rp_markup *doc, struct rp_legend *legend, int extra)
{
	int width = extra + (int)rp_text_width(doc) * RP_SVG_CHAR;

	if (legend->x + width > RP_SVG_WIDTH - RP_SVG_MARGIN)
		*legend = (struct rp_legend){RP_SVG_MARGIN, legend->y + RP_SVG_LINE + 2};
	legend->x += width + 16;
	return legend->x - width - 16;
}

void
rp_svg_legend_title(struct rp_markup *doc, struct rp_legend *legend)
{
	int x = take_room(doc, legend, 0);

	rp_svg_text(doc, x, legend->y, RP_FROM, RP_MUTED);
}

void
rp_svg_legend_entry(struct rp_markup *doc, struct rp_legend *legend, uint32_t fill)
{
	int x;

	rp_keep_start(doc, ENTRY_CHARS);
	x = take_room(doc, legend, SWATCH + 5);
	rp_svg_text(doc, x + SWATCH + 5, legend->y, RP_FROM, RP_INK);
	rp_put(doc, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06x\"%s/>\n", x,
	       legend->y - SWATCH / 2, SWATCH, SWATCH, fill,
	       fill == RP_PAPER ? " stroke=\"" RP_RULE "\"" : "");
}

double
rp_round_step(double step)
{
	double power = step > 0 ? pow(10, floor(log10(step))) : 1;
	return power * (power >= step ? 1 : 2 * power >= step ? 2 : 5 * power >= step ? 5 : 10);
}
