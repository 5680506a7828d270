/* One input as chunks of whole lines, whether it is a file, a pipe or gzip. */
#ifndef IO_SOURCE_H
#define IO_SOURCE_H

#include <rankpipe/buf.h>

struct rp_source;

enum rp_chunk_status {
	RP_CHUNK_LINES,    /* whole lines; more may follow */
	RP_CHUNK_END,      /* the input ended; the chunk is its last line if that has no newline */
	RP_CHUNK_CUT,      /* the same, but a gzip stream stopped short */
	RP_CHUNK_TOO_LONG, /* the next line is past the limit; the chunk is its start */
	RP_CHUNK_FAILED,   /* see rp_source_error */
};

/* Opens a file, or stdin for "-". Sets errno and gives NULL on failure. */
struct rp_source *rp_source_open(const char *path);

/* Reads FD from where it stands, and closes it in the end. */
struct rp_source *rp_source_adopt(int fd, const char *name);
void rp_source_close(struct rp_source *source);

const char *rp_source_name(const struct rp_source *source);
const char *rp_source_error(const struct rp_source *source);

/* Settings, for before the first read. */
struct rp_source_tuning {
	size_t chunk_size; /* if set, read in such pieces and map nothing */
	size_t stride;  /* if set, the most to give of a mapping at once; may change at any time */
	uint64_t limit; /* if set, the input is exactly this long; more is ignored */
	int copy_to;    /* if set, a descriptor that gets every byte */
	int cancel;     /* if set, a descriptor that ends any wait by becoming readable */
};

struct rp_source_tuning *rp_source_tuning(struct rp_source *source);

/* A regular file's offset when it was opened; -1 for an input that cannot be read again. */
int64_t rp_source_origin(const struct rp_source *source);

/* How many bytes have been taken from the input itself, before any decompression. */
uint64_t rp_source_consumed(const struct rp_source *source);

/* The start of the text, at least WANTED bytes if there are that many. Not after rp_source_next. */
struct rp_str rp_source_peek(struct rp_source *source, size_t wanted);

/*
 * Returns the lines that are available, waiting only for the first whole one. The chunk is in SPACE
 * or in a mapping of the file, and RP_SCAN_SLACK bytes after it may be read.
 */
enum rp_chunk_status rp_source_next(struct rp_source *source, struct rp_buf *space,
                                    struct rp_str *chunk);

/*
 * If the next data is a gzip block that can be unpacked on its own (see gzip.h), puts it in BLOCK,
 * still packed. Otherwise reads nothing and returns false.
 */
bool rp_source_next_packed(struct rp_source *source, struct rp_buf *block);

/* Whether chunks lie in a mapping. */
bool rp_source_is_mapped(const struct rp_source *source);

/* After the last chunk, hands that mapping to the caller, who releases it with rp_unmap. */
struct rp_str rp_source_take_map(struct rp_source *source);

/* Releases the pages of CHUNK and of all earlier chunks, so that they are no longer resident. */
void rp_source_release(struct rp_source *source, struct rp_str chunk);

#endif
