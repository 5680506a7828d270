/* The same output as printf's "%.1f" and "%.2e", several times faster. */
#ifndef TEXT_FAST_PRINTF_H
#define TEXT_FAST_PRINTF_H

#include <rankpipe/buf.h>

void rp_buf_add_tenths(struct rp_buf *out, double number);
void rp_buf_add_scientific(struct rp_buf *out, double number);

#endif
