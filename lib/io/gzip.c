/* Compresses and unpacks independent gzip blocks, with libdeflate or zlib. */
#include <endian.h>
#define ZLIB_CONST
#include <zlib.h>
#ifdef RP_HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "io/gzip.h"
#include "io/scan.h"

/* RFC 1952: deflate, no time, fastest, Unix. The second goes on with an extra field "RP" of 4
 * bytes. */
#define PLAIN_HEADER RP_STR("\x1f\x8b\x08\x00\0\0\0\0\x04\x03")
#define SIZED_HEADER RP_STR("\x1f\x8b\x08\x04\0\0\0\0\x04\x03\x08\0RP\x04\0")

enum { TRAILER = 8, MOST_PACKED = RP_GZIP_TEXT + RP_GZIP_TEXT / 8 };

static void
insist(bool allocated)
{
	if (allocated)
		return;
	rp_diag_divert(NULL);
	rp_error("out of memory");
	exit(RP_EXIT_TROUBLE);
}

static z_stream
stream_of(struct rp_str from, char *to, size_t room)
{
	return (z_stream){.next_in = (const Bytef *)from.p,
	                  .avail_in = (uInt)from.n,
	                  .next_out = (Bytef *)to,
	                  .avail_out = (uInt)room};
}

static size_t
deflate_by_zlib(struct rp_str text, char *to, size_t room, enum rp_gzip_level level)
{
	z_stream z = stream_of(text, to, room);
	size_t size;

	insist(deflateInit2(&z, (int)level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	size = deflate(&z, Z_FINISH) == Z_STREAM_END ? z.total_out : 0;
	deflateEnd(&z);
	return size;
}

static size_t
inflate_by_zlib(struct rp_str packed, char *to, size_t room)
{
	z_stream z = stream_of(packed, to, room);
	size_t size;

	insist(inflateInit2(&z, -MAX_WBITS) == Z_OK);
	size = inflate(&z, Z_FINISH) == Z_STREAM_END && !z.avail_in ? z.total_out : 0;
	inflateEnd(&z);
	return size;
}

static uint32_t
crc_by_zlib(struct rp_str text)
{
	return (uint32_t)crc32(0, (const Bytef *)text.p, (uInt)text.n);
}

static const struct rp_codec zlib = {deflate_by_zlib, inflate_by_zlib, crc_by_zlib};

#ifdef RP_HAVE_LIBDEFLATE
static size_t
deflate_by_libdeflate(struct rp_str text, char *to, size_t room, enum rp_gzip_level level)
{
	struct libdeflate_compressor *state = libdeflate_alloc_compressor((int)level);
	size_t size;

	insist(state);
	size = libdeflate_deflate_compress(state, text.p, text.n, to, room);
	libdeflate_free_compressor(state);
	return size;
}

static size_t
inflate_by_libdeflate(struct rp_str packed, char *to, size_t room)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	size_t used = 0, size = 0;
	enum libdeflate_result result;

	insist(state);
	result =
	    libdeflate_deflate_decompress_ex(state, packed.p, packed.n, to, room, &used, &size);
	libdeflate_free_decompressor(state);
	return result == LIBDEFLATE_SUCCESS && used == packed.n ? size : 0;
}

static uint32_t
crc_by_libdeflate(struct rp_str text)
{
	return libdeflate_crc32(0, text.p, text.n);
}

static const struct rp_codec libdeflate = {deflate_by_libdeflate, inflate_by_libdeflate,
                                           crc_by_libdeflate};

const struct rp_codec *const rp_codecs[] = {&libdeflate, &zlib, NULL};
#else
const struct rp_codec *const rp_codecs[] = {&zlib, NULL};
#endif

static void
store32(char *to, size_t number)
{
	uint32_t word = htole32((uint32_t)number);

	memcpy(to, &word, sizeof(word));
}

static uint32_t
load32(const char *from)
{
	uint32_t word;

	memcpy(&word, from, sizeof(word));
	return le32toh(word);
}

struct rp_str
rp_gzip_portion(struct rp_str text)
{
	struct rp_str most = rp_str_head(text, RP_GZIP_TEXT);
	const char *newline = memrchr(most.p, '\n', most.n);

	return newline ? rp_str_between(most.p, newline + 1) : most;
}

void
rp_gzip_pack(const struct rp_codec *codec, struct rp_buf *block, struct rp_str portion,
             enum rp_gzip_level level)
{
	bool sized = rp_str_ends(portion, "\n");
	char *end;

	block->n = 0;
	rp_buf_add(block, sized ? SIZED_HEADER : PLAIN_HEADER);
	if (sized)
		rp_buf_adds(block, "size");
	end = rp_buf_room(block, MOST_PACKED + TRAILER);
	end += codec->deflate(portion, end, MOST_PACKED, level);
	store32(end, codec->crc(portion));
	store32(end + 4, portion.n);
	block->n = (size_t)(end + TRAILER - block->p);
	if (sized)
		store32(block->p + SIZED_HEADER.n, block->n);
}

size_t
rp_gzip_stated_size(struct rp_str bytes)
{
	size_t size;

	if (bytes.n < RP_GZIP_HEADER || memcmp(bytes.p, SIZED_HEADER.p, SIZED_HEADER.n) != 0)
		return 0;
	size = load32(bytes.p + SIZED_HEADER.n);
	return size > RP_GZIP_HEADER + TRAILER && size <= MOST_PACKED ? size : 0;
}

bool
rp_gzip_unpack(const struct rp_codec *codec, struct rp_buf *text, struct rp_str block)
{
	const char *trailer = block.p + block.n - TRAILER;

	text->n = 0;
	text->n = codec->inflate(rp_str_between(block.p + RP_GZIP_HEADER, trailer),
	                         rp_buf_room(text, RP_GZIP_TEXT + RP_SCAN_SLACK), RP_GZIP_TEXT);
	memset(text->p + text->n, 0, RP_SCAN_SLACK);
	return rp_str_ends(rp_buf_str(text), "\n") && text->n == load32(trailer + 4) &&
	       codec->crc(rp_buf_str(text)) == load32(trailer);
}
