/* Pixels in the colours of regions, as part of an SVG. */
#ifndef PLOT_RASTER_H
#define PLOT_RASTER_H

#include "plot/palette.h"

/* A pixel is an index into the scale's light colours, or their count for none. */
struct rp_raster {
	const struct rp_scale *scale;
	int width, height;
	uint8_t *pixels;
};

/* Adds paths that, stroked, cover the pixels of COLOUR. */
void rp_raster_strokes(struct rp_buf *out, const struct rp_raster *raster, uint8_t colour);

/* Adds an image element that holds all pixels as a PNG. */
void rp_raster_image(struct rp_buf *out, const struct rp_raster *raster);

#define RP_BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

#endif
