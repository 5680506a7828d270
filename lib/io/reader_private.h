/* More ways to make a reader, for the library's own use. */
#ifndef IO_READER_PRIVATE_H
#define IO_READER_PRIVATE_H

#include <rankpipe/reader.h>

#include "io/repeated_processes.h"
#include "io/source.h"

/* Reads SOURCE, which it takes over. */
struct rp_reader *rp_reader_on(struct rp_intake *intake, struct rp_source *source);

/* Records processes in SEEN, to detect one that an earlier reader has already read. */
void rp_reader_share_processes(struct rp_reader *in, struct rp_seen_processes *seen);

/* Keeps the reader's memory near BYTES a worker. Call before reading. */
void rp_reader_economize(struct rp_reader *in, size_t bytes);

/*
 * After rp_reader_lend, the lines of large files stay valid where they are mapped, so the caller
 * need not copy them (unless rec.mended is set). They count as resident memory until they are
 * reclaimed or the reader is closed. The other two are for commits. rp_block_lent gives the size of
 * BLOCK if its lines stay valid, else 0. rp_block_reclaim releases all lines before BLOCK.
 */
void rp_reader_lend(struct rp_reader *in);
size_t rp_block_lent(const struct rp_block *block);
void rp_block_reclaim(struct rp_block *block);

#endif
