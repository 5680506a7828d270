/* The colours of data. Those of one scale differ for the colour-blind too. */
#ifndef PLOT_PALETTE_H
#define PLOT_PALETTE_H

#include <stdint.h>

#include <rankpipe/buf.h>

enum { RP_MOST_SWATCHES = 9, RP_NEUTRAL = 4 };

/* What an SVG is drawn on. */
#define RP_PAPER 0xffffffU

struct rp_scale {
	const char *name; /* on the page, the third colour is var(--NAME2) */
	int count;
	uint32_t light[RP_MOST_SWATCHES], dark[RP_MOST_SWATCHES];
};

/* Regions and then all others; growing imbalance; and from far less through RP_NEUTRAL to far more.
 */
extern const struct rp_scale rp_region_scale, rp_imbalance_scale, rp_difference_scale;

/* The colour of text on FILL. */
uint32_t rp_ink_on(uint32_t fill);

/* Adds CSS: each colour as a variable, and as a class that also sets its ink. */
void rp_palette_css(struct rp_buf *out);

#endif
