/* Defines the colour scales. */
#include <math.h>

#include "base/alloc.h"
#include "plot/palette.h"

/* The luminance at which black and white have the same contrast. */
#define MIDDLE_GREY 0.179

/* After Okabe and Ito, with a green that is farther from the blue in tritanopia. */
const struct rp_scale rp_region_scale = {
    "region",
    9,
    {0x0072b2, 0xe69f00, 0x1fa463, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xf0e442, 0x2b2b35, 0xc9ccd1},
    {0x0072b2, 0xe69f00, 0x1fa463, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xf0e442, 0xf2f2f7, 0x4a4d52}};

const struct rp_scale rp_imbalance_scale = {
    "imbalance",
    6,
    {0xe3e9f0, 0xfbe0a0, 0xf9bd6b, 0xf08f45, 0xc2431c, 0x8c1d1d},
    {0x2f3743, 0x5c5034, 0x86672d, 0xbb822c, 0xf0a53f, 0xffdf9a}};

const struct rp_scale rp_difference_scale = {
    "difference",
    9,
    {0x1a5a9e, 0x4590c6, 0x82b8de, 0xbbd9f0, 0xececea, 0xfcd9b6, 0xf6ab72, 0xdf6a33, 0xa52a16},
    {0x9fd6ff, 0x569fdb, 0x346c9e, 0x2a4560, 0x272b32, 0x5a3f2a, 0x96592b, 0xde7f35, 0xffc07d}};

static double
linear(uint32_t channel)
{
	double value = (channel & 0xff) / 255.0;

	return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

uint32_t
rp_ink_on(uint32_t fill)
{
	double luminance =
	    0.2126 * linear(fill >> 16) + 0.7152 * linear(fill >> 8) + 0.0722 * linear(fill);

	return luminance > MIDDLE_GREY ? 0x000000 : 0xffffff;
}

static void
add_theme(struct rp_buf *out, const struct rp_scale *scale, const uint32_t *colours)
{
	for (int i = 0; i < scale->count; i++)
		rp_buf_printf(out, ":root{--%s%d:#%06x}.%s%d{background:#%06x;color:#%06x}\n",
		              scale->name, i, colours[i], scale->name, i, colours[i],
		              rp_ink_on(colours[i]));
}

void
rp_palette_css(struct rp_buf *out)
{
	const struct rp_scale *scales[] = {&rp_region_scale, &rp_imbalance_scale,
	                                   &rp_difference_scale};

	for (size_t i = 0; i < RP_COUNT(scales); i++)
		add_theme(out, scales[i], scales[i]->light);
	rp_buf_adds(out, "@media screen and (prefers-color-scheme: dark) {\n");
	for (size_t i = 0; i < RP_COUNT(scales); i++)
		add_theme(out, scales[i], scales[i]->dark);
	rp_buf_adds(out, "}\n");
}
