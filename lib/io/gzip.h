/*
 * gzip in blocks. Each block is a whole gzip member, so any gunzip reads a row of them. One that
 * ends in a newline states its size in its header, so that a reader can hand it to another core
 * without unpacking it. See "Compression" in rankpipe(5).
 */
#ifndef IO_GZIP_H
#define IO_GZIP_H

#include <stdint.h>

#include <rankpipe/buf.h>

enum { RP_GZIP_TEXT = 256 << 10, RP_GZIP_HEADER = 20 };

enum rp_gzip_level { RP_GZIP_FAST = 1, RP_GZIP_SMALL = 8 };

/* Raw deflate. The first two return the size of their result, or 0 if that would exceed ROOM. */
struct rp_codec {
	size_t (*deflate)(struct rp_str text, char *to, size_t room, enum rp_gzip_level level);
	size_t (*inflate)(struct rp_str packed, char *to, size_t room); /* also 0 if damaged */
	uint32_t (*crc)(struct rp_str text);
};

/* Those of this build, fastest first, zlib last; NULL-terminated. */
extern const struct rp_codec *const rp_codecs[];

/* Has OUT pack with CODEC instead of the first of those. */
struct rp_writer;
void rp_writer_use_codec(struct rp_writer *out, const struct rp_codec *codec);

/* The start of TEXT that goes into one block: as many whole lines as fit, if any does. */
struct rp_str rp_gzip_portion(struct rp_str text);

/* Replaces the contents of BLOCK with a portion, packed. */
void rp_gzip_pack(const struct rp_codec *codec, struct rp_buf *block, struct rp_str portion,
                  enum rp_gzip_level level);

/* The size that the block at the start of BYTES states, or 0 if they start with anything else. */
size_t rp_gzip_stated_size(struct rp_str bytes);

/* Replaces the contents of TEXT with the lines of such a BLOCK. False if it is damaged. */
bool rp_gzip_unpack(const struct rp_codec *codec, struct rp_buf *text, struct rp_str block);

#endif
