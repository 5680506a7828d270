/* Giving every rank one node, and every part of an id its number. See idtuple-normalize(1). */
#ifndef NORMALIZE_NORMALIZE_H
#define NORMALIZE_NORMALIZE_H

#include <rankpipe/reader.h>

/* Reads IN twice and writes its records, in their order, with normal ids. */
bool rp_normalize(struct rp_reader *in, struct rp_writer *out);

#endif
