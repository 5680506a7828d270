/* Draws the picture or the page that was asked for. */
#include "plot/plot.h"
#include "plot/pictures.h"

/* A page is finer than it first shows, so that there is something to zoom into. */
enum { PAGE_CELLS = 1 << 23, PAGE_COLUMNS = 1 << 18, PAGE_HEAT_COLUMNS = 1024 };
enum { PAGE_MATRIX_BINS = 8192, SVG_MATRIX_BINS = 320 };

static size_t
page_columns(size_t lines)
{
	size_t columns = PAGE_COLUMNS;

	while (columns * lines > PAGE_CELLS)
		columns /= 2;
	return columns;
}

void
rp_plot_prepare(struct rp_plot_data_options *options)
{
	bool is_page = options->picture == RP_PAGE;

	options->timeline_columns = is_page ? page_columns : rp_timeline_svg_columns;
	options->heatmap_columns = is_page ? PAGE_HEAT_COLUMNS : RP_HEATMAP_SVG_COLUMNS;
	options->matrix_bins = is_page ? PAGE_MATRIX_BINS : SVG_MATRIX_BINS;
}

void
rp_plot(struct rp_writer *out, const struct rp_plot_data *data)
{
	static void (*const draw[])(struct rp_markup *) = {
	    rp_draw_flame, rp_draw_timeline, rp_draw_heatmap, rp_draw_matrix, rp_draw_page};
	struct rp_markup doc = {.data = data};

	draw[data->options->picture](&doc);
	rp_write_buf(out, &doc.out);
	rp_buf_free(&doc.out);
	rp_buf_free(&doc.text);
}
