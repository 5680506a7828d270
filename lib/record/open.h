/* More ways to make a reader, for the library's own use. */
#ifndef RECORD_OPEN_H
#define RECORD_OPEN_H

#include <rankpipe/reader.h>

#include "record/source.h"

/* Reads SOURCE, which it takes over. */
struct rp_reader *rp_reader_on(struct rp_intake *intake, struct rp_source *source);

/* Keeps the reader's memory near BYTES a worker. Call before reading. */
void rp_reader_economize(struct rp_reader *in, size_t bytes);

#endif
