/* Escapes and shortens users' text for HTML, SVG and JSON. */
#include "plot/markup.h"
#include "plot/raster.h"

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
rp_put_markup(struct rp_markup *doc)
{
	static const char *const entities[128] = {
	    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
	struct rp_str text = rp_buf_str(&doc->text);

	for (size_t i = 0; i < text.n; i++) {
		unsigned char c = (unsigned char)text.p[i];

		if (c < RP_COUNT(entities) && entities[c]) {
			rp_buf_adds(&doc->out, entities[c]);
		} else if (c == 0xef && is_noncharacter(rp_str_from(text, i))) {
			rp_buf_adds(&doc->out, "\xef\xbf\xbd");
			i += 2;
		} else {
			rp_buf_addc(&doc->out, text.p[i]);
		}
	}
	doc->text.n = 0;
}

void
rp_put_json(struct rp_markup *doc, const char *key)
{
	rp_json_string(&doc->json, key, rp_buf_str(&doc->text));
	doc->text.n = 0;
}

struct rp_json *
rp_begin_json(struct rp_markup *doc)
{
	doc->json = (struct rp_json){&doc->out, .style = RP_JSON_SCRIPT};
	rp_json_open(&doc->json, NULL, '{');
	return &doc->json;
}

void
rp_put_between(struct rp_markup *doc, const char *before, const char *after)
{
	rp_buf_adds(&doc->out, before);
	rp_put_markup(doc);
	rp_buf_adds(&doc->out, after);
}

static void
cut_at(struct rp_markup *doc, size_t at)
{
	while (at > 0 && continues(doc->text.p[at]))
		at--;
	doc->text.n = at;
	rp_buf_adds(&doc->text, ELLIPSIS);
}

void
rp_limit_text(struct rp_markup *doc, size_t from, size_t bytes)
{
	for (size_t i = from, taken = 0; i < doc->text.n; i++) {
		taken += strchr("&<>\"'\\", doc->text.p[i]) ? ESCAPE_BYTES : 1;
		if (taken > bytes) {
			cut_at(doc, i);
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
rp_text_width(const struct rp_markup *doc)
{
	size_t width = 0;

	for (size_t i = 0; i < doc->text.n; i++)
		width += width_of(doc->text.p[i]);
	return width;
}

void
rp_keep_start(struct rp_markup *doc, size_t width)
{
	size_t at = 0;

	if (rp_text_width(doc) <= width)
		return;
	for (size_t taken = 1; (taken += width_of(doc->text.p[at])) <= width;)
		at++;
	cut_at(doc, at);
}

void
rp_keep_end(struct rp_markup *doc, size_t width)
{
	size_t left = rp_text_width(doc), at = 0;
	char *end;

	if (left <= width)
		return;
	while (at < doc->text.n && (left >= width || continues(doc->text.p[at])))
		left -= width_of(doc->text.p[at++]);
	end = rp_strdup(rp_str_from(rp_buf_str(&doc->text), at));
	doc->text.n = 0;
	rp_words(doc, ELLIPSIS "%s", end);
	free(end);
}

void
rp_begin_numbers(struct rp_markup *doc, const char *key)
{
	rp_buf_addc(rp_json_item(&doc->json, key), '"');
}

/* Each digit has five bits, the lowest first. Its sixth bit says that more follow. */
void
rp_put_number(struct rp_markup *doc, uint64_t number)
{
	for (; number >= 32; number /= 32)
		rp_buf_addc(&doc->out, RP_BASE64_DIGITS[32 + number % 32]);
	rp_buf_addc(&doc->out, RP_BASE64_DIGITS[number]);
}

void
rp_end_numbers(struct rp_markup *doc)
{
	rp_buf_addc(&doc->out, '"');
}
