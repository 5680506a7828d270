/* The pictures, and the parts of the page. */
#ifndef PLOT_PICTURES_H
#define PLOT_PICTURES_H

#include "plot/markup.h"

/* Each draws a whole document. */
void rp_draw_flame(struct rp_markup *doc);
void rp_draw_timeline(struct rp_markup *doc);
void rp_draw_heatmap(struct rp_markup *doc);
void rp_draw_matrix(struct rp_markup *doc);
void rp_draw_page(struct rp_markup *doc);

enum { RP_HEATMAP_SVG_COLUMNS = 256 };
size_t rp_timeline_svg_columns(size_t lines);

/* The JSON from which the page's script draws. That of a timeline fills at most ROOM bytes. */
void rp_flame_json(struct rp_markup *doc, const struct rp_flame *flame);
void rp_timeline_json(struct rp_markup *doc, size_t room);
void rp_heatmap_json(struct rp_markup *doc);
void rp_matrix_json(struct rp_markup *doc);

/* These say how to read a picture. */
void rp_label_flame(struct rp_markup *doc, const struct rp_flame *flame);
void rp_label_timeline(struct rp_markup *doc);
void rp_label_heatmap(struct rp_markup *doc);
void rp_label_matrix(struct rp_markup *doc);
void rp_label_waiting(struct rp_markup *doc);

/* Parts of the page, as HTML. */
void rp_label_page_title(struct rp_markup *doc);
void rp_draw_summary(struct rp_markup *doc);
void rp_draw_changes(struct rp_markup *doc);
void rp_draw_imbalance(struct rp_markup *doc);
void rp_draw_verdict(struct rp_markup *doc);
void rp_draw_findings(struct rp_markup *doc);
void rp_draw_causes(struct rp_markup *doc);
void rp_draw_efficiencies(struct rp_markup *doc);
void rp_draw_critical_path(struct rp_markup *doc);
void rp_draw_heaviest_pairs(struct rp_markup *doc);
void rp_draw_stacks(struct rp_markup *doc);

/* A table's cell that names the path of NODE, and is a button that shows it in FLAME. */
void rp_draw_path_cell(struct rp_markup *doc, const struct rp_flame *flame, uint32_t node,
                       bool is_own);
void rp_draw_amount_cell(struct rp_markup *doc, const struct rp_flame *flame, double amount);
void rp_draw_rank_cell(struct rp_markup *doc, int32_t rank);

/* One figure of the summary. The doc's words are first the figure, and then the note under it. */
void rp_begin_tile(struct rp_markup *doc, const char *name);
void rp_end_tile(struct rp_markup *doc);

/* The page's files. */
extern const char rp_page_html[], rp_page_css[], rp_page_script[];

#endif
