/* The pictures, and the parts of the page. */
#ifndef PLOT_PICTURES_H
#define PLOT_PICTURES_H

#include "plot/markup.h"

/* Each draws a whole document. */
void rp_draw_flame(struct rp_pen *pen);
void rp_draw_timeline(struct rp_pen *pen);
void rp_draw_heatmap(struct rp_pen *pen);
void rp_draw_page(struct rp_pen *pen);

enum { RP_HEATMAP_SVG_COLUMNS = 256 };
size_t rp_timeline_svg_columns(size_t lines);

/* The JSON from which the page's script draws. That of a timeline fills at most ROOM bytes. */
void rp_flame_json(struct rp_pen *pen, const struct rp_flame *flame);
void rp_timeline_json(struct rp_pen *pen, size_t room);
void rp_heatmap_json(struct rp_pen *pen);

/* These say how to read a picture. */
void rp_say_flame(struct rp_pen *pen, const struct rp_flame *flame);
void rp_say_timeline(struct rp_pen *pen);
void rp_say_heatmap(struct rp_pen *pen);

/* Parts of the page, as HTML. */
void rp_draw_summary(struct rp_pen *pen);
void rp_draw_imbalance(struct rp_pen *pen);
void rp_draw_verdict(struct rp_pen *pen);
void rp_draw_waits(struct rp_pen *pen);
void rp_draw_stacks(struct rp_pen *pen);

/* The page's files. */
extern const char rp_page_html[], rp_page_css[], rp_page_script[];

#endif
