/* Quotes text for Graphviz and Markdown. */
#include "text/quote.h"

void
rp_quote_dot(struct rp_buf *out, struct rp_str text)
{
	enum { PIECE = 2000 }; /* Graphviz refuses a quoted string of more than 16 kB. */

	rp_buf_addc(out, '"');
	for (size_t i = 0; i < text.n; i++) {
		char c = text.p[i];

		if (i % PIECE == PIECE - 1)
			rp_buf_adds(out, "\" + \"");
		if (c == '"' || c == '\\' || c == '\n')
			rp_buf_printf(out, "\\%c", c == '\n' ? 'n' : c);
		else if (c == '&')
			rp_buf_adds(out, "&amp;");
		else
			rp_buf_addc(out, c);
	}
	rp_buf_addc(out, '"');
}

void
rp_quote_markdown(struct rp_buf *out, struct rp_str text)
{
	size_t fence = 1;
	const char *pad;

	for (size_t i = 0, ticks = 0; i < text.n; i++) {
		ticks = text.p[i] == '`' ? ticks + 1 : 0;
		fence += ticks == fence;
	}
	pad = fence > 1 || !text.n ? " " : "";
	for (size_t i = 0; i < fence; i++)
		rp_buf_addc(out, '`');
	rp_buf_adds(out, pad);
	for (size_t i = 0; i < text.n; i++) {
		/* Renderers differ on whether a backslash can undo the one that escapes a bar. */
		if (text.p[i] == '|')
			rp_buf_adds(out, i && text.p[i - 1] == '\\' ? "x5c\\" : "\\");
		rp_buf_addc(out, text.p[i]);
	}
	rp_buf_adds(out, pad);
	for (size_t i = 0; i < fence; i++)
		rp_buf_addc(out, '`');
}
