/* Writes pixels as a PNG inside an SVG. */
#include <zlib.h>

#include "base/alloc.h"
#include "plot/raster.h"

static const uint8_t *
row_of(const struct rp_raster *raster, int y)
{
	return raster->pixels + (size_t)y * (size_t)raster->width;
}

/* Adds the row's runs of COLOUR as one stroke, HEIGHT thick. */
static void
stroke_row(struct rp_buf *out, const struct rp_raster *raster, uint8_t colour, int y, int height)
{
	const uint8_t *row = row_of(raster, y);
	int pen_at = -1;

	for (int first = 0, end = 0; first < raster->width; first = end) {
		while (end < raster->width && row[end] == row[first])
			end++;
		if (row[first] != colour)
			continue;
		if (pen_at >= 0)
			rp_buf_printf(out, "m%d 0", first - pen_at);
		else if (height > 1)
			rp_buf_printf(out, "<path stroke-width=\"%d\" d=\"M%d %g", height, first,
			              y + height / 2.0);
		else
			rp_buf_printf(out, "<path d=\"M%d %d.5", first, y);
		rp_buf_printf(out, "h%d", end - first);
		pen_at = end;
	}
	if (pen_at >= 0)
		rp_buf_adds(out, "\"/>\n");
}

void
rp_raster_strokes(struct rp_buf *out, const struct rp_raster *raster, uint8_t colour)
{
	for (int first = 0, end = 0; first < raster->height; first = end) {
		while (end < raster->height && memcmp(row_of(raster, end), row_of(raster, first),
		                                      (size_t)raster->width) == 0)
			end++;
		stroke_row(out, raster, colour, first, end - first);
	}
}

static void
add_big_endian(struct rp_buf *out, uint32_t number, int bytes)
{
	while (bytes-- > 0)
		rp_buf_addc(out, (char)(number >> 8 * bytes));
}

/* Empties DATA. */
static void
add_chunk(struct rp_buf *png, const char *type, struct rp_buf *data)
{
	size_t start;

	add_big_endian(png, (uint32_t)data->n, 4);
	start = png->n;
	rp_buf_adds(png, type);
	rp_buf_add(png, rp_buf_str(data));
	add_big_endian(png, (uint32_t)crc32(0, (Bytef *)png->p + start, (uInt)(png->n - start)), 4);
	data->n = 0;
}

/* Each row starts with the number of its filter, which is none. */
static void
compress_rows(struct rp_buf *out, const struct rp_raster *raster)
{
	struct rp_buf rows = {0};
	uLongf size;

	for (int y = 0; y < raster->height; y++) {
		rp_buf_addc(&rows, 0);
		rp_buf_add(&rows,
		           (struct rp_str){(const char *)row_of(raster, y), (size_t)raster->width});
	}
	size = compressBound(rows.n);
	if (compress((Bytef *)rp_buf_room(out, size), &size, (Bytef *)rows.p, rows.n) != Z_OK)
		abort(); /* With that much room, it can only lack memory. */
	out->n += size;
	rp_buf_free(&rows);
}

static void
make_png(struct rp_buf *png, const struct rp_raster *raster)
{
	const struct rp_scale *scale = raster->scale;
	struct rp_buf data = {0};

	rp_buf_adds(png, "\x89PNG\r\n\x1a\n");
	add_big_endian(&data, (uint32_t)raster->width, 4);
	add_big_endian(&data, (uint32_t)raster->height, 4);
	rp_buf_add(&data, RP_STR("\x08\x03\0\0\0")); /* a byte a pixel, from a palette */
	add_chunk(png, "IHDR", &data);
	for (int i = 0; i <= scale->count; i++)
		add_big_endian(&data, i < scale->count ? scale->light[i] : RP_PAPER, 3);
	add_chunk(png, "PLTE", &data);
	compress_rows(&data, raster);
	add_chunk(png, "IDAT", &data);
	add_chunk(png, "IEND", &data);
	rp_buf_free(&data);
}

static void
add_base64(struct rp_buf *out, struct rp_str bytes)
{
	for (size_t i = 0; i < bytes.n; i += 3) {
		uint32_t group = 0;

		for (size_t j = i; j < i + 3; j++)
			group = group << 8 | (j < bytes.n ? (uint8_t)bytes.p[j] : 0);
		for (size_t j = 0; j < 4; j++)
			rp_buf_addc(out, i + j <= bytes.n
			                     ? RP_BASE64_DIGITS[group >> (18 - 6 * j) & 63]
			                     : '=');
	}
}

void
rp_raster_image(struct rp_buf *out, const struct rp_raster *raster)
{
	struct rp_buf png = {0};

	make_png(&png, raster);
	rp_buf_printf(
	    out,
	    "<image width=\"%d\" height=\"%d\" style=\"image-rendering:pixelated\" "
	    "xmlns:xlink=\"http://www.w3.org/1999/xlink\" xlink:href=\"data:image/png;base64,",
	    raster->width, raster->height);
	add_base64(out, rp_buf_str(&png));
	rp_buf_adds(out, "\"/>\n");
	rp_buf_free(&png);
}
