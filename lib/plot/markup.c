#include "plot/markup.h"

#define ELLIPSIS "…"

/* The longest escape, as in "&quot;" or "\u003c". */
enum { ESCAPE_BYTES = 6 };

static bool
continues(char c)
{
	return (c & 0xc0) == 0x80;
}

/* XML allows neither U+FFFE nor U+FFFF. */
static bool
is_noncharacter(struct rp_str text)
{
	return rp_str_starts(text, "\xef\xbf\xbe") || rp_str_starts(text, "\xef\xbf\xbf");
}

void
rp_put_markup(struct rp_markup *pen)
{
	static const char *const entities[128] = {
	    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
	struct rp_str text = rp_buf_str(&pen->text);

	for (size_t i = 0; i < text.n; i++) {
		unsigned char c = (unsigned char)text.p[i];

		if (c < RP_COUNT(entities) && entities[c]) {
			rp_buf_adds(&pen->out, entities[c]);
		} else if (c == 0xef && is_noncharacter(rp_str_from(text, i))) {
			rp_buf_adds(&pen->out, "\xef\xbf\xbd");
			i += 2;
		} else {
			rp_buf_addc(&pen->out, text.p[i]);
		}
	}
	pen->text.n = 0;
}

void
rp_put_json(struct rp_markup *pen, const char *key)
{
	rp_json_string(&pen->json, key, rp_buf_str(&pen->text));
	pen->text.n = 0;
}

struct rp_json *
rp_begin_json(struct rp_markup *pen)
{
	pen->json = (struct rp_json){&pen->out, .style = RP_JSON_SCRIPT};
	rp_json_open(&pen->json, NULL, '{');
	return &pen->json;
}

void
rp_put_between(struct rp_markup *pen, const char *before, const char *after)
{
	rp_buf_adds(&pen->out, before);
	rp_put_markup(pen);
	rp_buf_adds(&pen->out, after);
}

static void
cut_at(struct rp_markup *pen, size_t at)
{
	while (at > 0 && continues(pen->text.p[at]))
		at--;
	pen->text.n = at;
	rp_buf_adds(&pen->text, ELLIPSIS);
}

void
rp_limit_text(struct rp_markup *pen, size_t from, size_t bytes)
{
	for (size_t i = from, taken = 0; i < pen->text.n; i++) {
		taken += strchr("&<>\"'\\", pen->text.p[i]) ? ESCAPE_BYTES : 1;
		if (taken > bytes) {
			cut_at(pen, i);
			return;
		}
	}
}

/* From U+3000 on, most characters are wide. */
static size_t
width_of(char first_byte)
{
	return continues(first_byte) ? 0 : (unsigned char)first_byte >= 0xe3 ? 2 : 1;
}

size_t
rp_text_width(const struct rp_markup *pen)
{
	size_t width = 0;

	for (size_t i = 0; i < pen->text.n; i++)
		width += width_of(pen->text.p[i]);
	return width;
}

void
rp_keep_start(struct rp_markup *pen, size_t width)
{
	size_t at = 0;

	if (rp_text_width(pen) <= width)
		return;
	for (size_t taken = 1; (taken += width_of(pen->text.p[at])) <= width;)
		at++;
	cut_at(pen, at);
}

void
rp_keep_end(struct rp_markup *pen, size_t width)
{
	size_t left = rp_text_width(pen), at = 0;
	char *end;

	if (left <= width)
		return;
	while (at < pen->text.n && (left >= width || continues(pen->text.p[at])))
		left -= width_of(pen->text.p[at++]);
	end = rp_strdup(rp_str_from(rp_buf_str(&pen->text), at));
	pen->text.n = 0;
	rp_words(pen, ELLIPSIS "%s", end);
	free(end);
}
