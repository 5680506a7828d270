/* Compresses as fast as a program can make spans, if ISA-L is installed. */
#ifndef RUN_QUICK_GZIP_H
#define RUN_QUICK_GZIP_H

#include <rankpipe/writer.h>

/* Without ISA-L this does nothing. */
void rp_use_quick_gzip(struct rp_writer *out);

#endif
