/* Turns the frames of other tools' files into ours. */
#include <rankpipe/record.h>

#include "base/number.h"
#include "calltree/foreign_frames.h"

static void
add_with_bars(struct rp_buf *out, struct rp_str text)
{
	for (const char *bar; text.n && (bar = rp_str_find(text, "\\x7c"));) {
		rp_buf_add_visible(out, rp_str_between(text.p, bar));
		rp_buf_addc(out, '|');
		text = rp_str_between(bar + strlen("\\x7c"), text.p + text.n);
	}
	rp_buf_add_visible(out, text);
}

void
rp_label_add(struct rp_buf *out, struct rp_frame frame)
{
	add_with_bars(out, frame.name.n ? frame.name : RP_STR(RP_UNNAMED));
	if (frame.place.n) {
		rp_buf_adds(out, " (");
		add_with_bars(out, frame.place);
		rp_buf_addc(out, ')');
	}
	if (frame.type.n) {
		rp_buf_adds(out, " [");
		rp_buf_add_visible(out, frame.type);
		rp_buf_addc(out, ']');
	}
}

/* The text between the last OPEN and a final CLOSE. Its p is NULL if TEXT does not end that way. */
static struct rp_str
bracketed(struct rp_str text, const char *open, const char *close)
{
	const char *at = rp_str_chop(&text, close) ? rp_str_find_last(text, open) : NULL;

	return at && at > text.p ? rp_str_between(at + strlen(open), text.p + text.n)
	                         : (struct rp_str){0};
}

static bool
is_place(struct rp_str text)
{
	const char *colon = text.n ? rp_str_find_last(text, ":") : NULL;

	return (colon && rp_is_integer(rp_str_between(colon + 1, text.p + text.n))) ||
	       rp_place_module(text).n < text.n;
}

static void
add_mended(struct rp_buf *path, struct rp_frame frame)
{
	struct rp_str *parts[] = {&frame.name, &frame.place, &frame.type};
	struct rp_buf raw[3] = {0};

	for (int i = 0; i < 3; i++)
		if (parts[i]->n && memchr(parts[i]->p, '\\', parts[i]->n)) {
			rp_unescape(&raw[i], *parts[i]);
			*parts[i] = rp_buf_str(&raw[i]);
		}
	rp_path_add_raw(path, frame);
	for (int i = 0; i < 3; i++)
		rp_buf_free(&raw[i]);
}

void
rp_path_add_label(struct rp_buf *path, struct rp_str label)
{
	struct rp_frame frame = {.name = label};
	struct rp_str part = bracketed(frame.name, " [", "]");

	if (part.n && rp_str_among(part, RP_FRAME_TYPES)) {
		frame.type = part;
		frame.name.n -= part.n + 3;
	}
	part = bracketed(frame.name, " (", ")");
	if (part.n && (is_place(part) || rp_str_starts(label, RP_UNNAMED " ("))) {
		frame.place = part;
		frame.name.n -= part.n + 3;
	}
	if (!frame.name.n || rp_str_is(frame.name, "[unknown]"))
		frame.name = RP_STR(RP_UNNAMED);
	add_mended(path, frame);
}

void
rp_path_reescape(struct rp_buf *out, struct rp_str path)
{
	struct rp_str frame;

	while (rp_path_next(&path, &frame))
		add_mended(out, rp_frame_split(frame));
}

void
rp_attrs_reescape(struct rp_buf *out, struct rp_str attrs)
{
	struct rp_buf raw = {0};

	while (attrs.n) {
		raw.n = 0;
		rp_unescape(&raw, rp_str_cut(&attrs, ' '));
		if (out->n && raw.n)
			rp_buf_addc(out, ' ');
		rp_escape(out, rp_buf_str(&raw), RP_IN_ATTR);
	}
	rp_buf_free(&raw);
}
