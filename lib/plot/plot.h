/* Drawing a run: one picture as SVG, or all that it has as a page. See trace-plot(1). */
#ifndef PLOT_PLOT_H
#define PLOT_PLOT_H

#include "plot/data.h"

/* Sets how fine the data must be for the picture that the options name. */
void rp_plot_prepare(struct rp_plot_data_options *options);

void rp_plot(struct rp_writer *out, const struct rp_plot_data *data);

#endif
