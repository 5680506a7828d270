/* More ways to make a reader, for the library's own use. */
#ifndef IO_READER_PRIVATE_H
#define IO_READER_PRIVATE_H

#include <rankpipe/reader.h>

#include "io/source.h"

/* Reads SOURCE, which it takes over. */
struct rp_reader *rp_reader_on(struct rp_intake *intake, struct rp_source *source);

/* Keeps the reader's memory near BYTES a worker. Call before reading. */
void rp_reader_economize(struct rp_reader *in, size_t bytes);

/*
 * Lending spares a copy: lines of large files that are not mended then stay where they are, and
 * count as resident memory, until they are reclaimed or the reader is closed. The last two are for
 * commits. They give the size of BLOCK if it is lent, else 0; and take back all that came before
 * it.
 */
void rp_reader_lend(struct rp_reader *in);
size_t rp_block_lent(const struct rp_block *block);
void rp_block_reclaim(struct rp_block *block);

#endif
