/* Quotes text for Graphviz and Markdown, so that it is not read as syntax there. */
#ifndef TEXT_QUOTE_H
#define TEXT_QUOTE_H

#include <rankpipe/buf.h>

/* TEXT is as rp_show gives it, with newlines between its lines. */
void rp_quote_dot(struct rp_buf *out, struct rp_str text);

/* TEXT is as rp_show gives it. It becomes a code span, which may stand in a table. */
void rp_quote_markdown(struct rp_buf *out, struct rp_str text);

#endif
