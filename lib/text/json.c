/* Writes JSON. */
#include <rankpipe/rankset.h>

#include "base/utf8.h"
#include "text/json.h"

void
rp_json_add_space(struct rp_json *json, bool before_item)
{
	if (json->space)
		rp_buf_adds(json->out, json->space);
	else if (json->style == RP_JSON_KOKKOS)
		rp_buf_addc(json->out, '\n');
	else if (json->style == RP_JSON_SPACED && before_item && json->needs_comma)
		rp_buf_addc(json->out, ' ');
	json->space = NULL;
}

void
rp_json_close(struct rp_json *json, char bracket)
{
	if (json->space || json->style == RP_JSON_KOKKOS)
		rp_json_add_space(json, false);
	rp_buf_addc(json->out, bracket);
	json->needs_comma = true;
}

/* Adds the first character of TEXT, escaped if need be, and returns its length. */
static __attribute__((noinline)) size_t
add_special(const struct rp_json *json, struct rp_str text)
{
	unsigned char c = (unsigned char)*text.p;
	size_t n = rp_printable_length(text);

	if (json->style == RP_JSON_SCRIPT && c < 0x80)
		c == '\n' ? rp_buf_adds(json->out, "\\n") : rp_buf_printf(json->out, "\\u%04x", c);
	else if (c == '"' || c == '\\')
		rp_buf_adds(json->out, c == '"' ? "\\\"" : "\\\\");
	else if (n)
		rp_buf_add(json->out, rp_str_head(text, n));
	else
		rp_buf_printf(json->out, json->style == RP_JSON_CHROME ? "\\\\x%02x" : "\\u%04x",
		              c);
	return n ? n : 1;
}

void
rp_json_quote(const struct rp_json *json, struct rp_str text)
{
	struct rp_buf *out = json->out;
	char *to = rp_buf_room(out, text.n + 2);

	*to++ = '"';
	for (size_t i = 0; i < text.n;) {
		char c = text.p[i];

		if (c >= ' ' && c < 0x7f && c != '"' && c != '\\' && c != '<') {
			*to++ = c;
			i++;
		} else {
			out->n = (size_t)(to - out->p);
			i += add_special(json, rp_str_from(text, i));
			to = rp_buf_room(out, text.n - i + 1);
		}
	}
	*to++ = '"';
	out->n = (size_t)(to - out->p);
}

void
rp_json_key(struct rp_json *json, struct rp_str key)
{
	rp_json_string(json, NULL, key);
	rp_buf_addc(json->out, ':');
	json->needs_comma = false;
}

void
rp_json_word(struct rp_json *json, const char *key, const char *word)
{
	struct rp_buf *out = rp_json_item(json, key);

	word ? rp_json_quote(json, rp_str(word)) : rp_buf_adds(out, "null");
}

void
rp_json_index(struct rp_json *json, const char *key, rp_sum index)
{
	index < 0 ? rp_json_word(json, key, NULL) : rp_json_integer(json, key, index);
}

void
rp_json_ranks(struct rp_json *json, const char *key, const struct rp_rankset *ranks)
{
	rp_buf_addc(rp_json_item(json, key), '"');
	rp_rankset_format(json->out, ranks, 0);
	rp_buf_addc(json->out, '"');
}
