/* Splits, builds and simplifies call paths. */
#include <rankpipe/path.h>

#include "base/number.h"

static bool
needs_escape(unsigned char c, enum rp_escape where)
{
	if (c < ' ' || c == 0x7f || c == '\\')
		return true;
	return where == RP_IN_ATTR ? c == ' ' : c == ';' || c == '|';
}

void
rp_escape(struct rp_buf *out, struct rp_str raw, enum rp_escape where)
{
	size_t plain = 0;

	for (size_t i = 0; i < raw.n; i++)
		if (needs_escape((unsigned char)raw.p[i], where)) {
			rp_buf_add(out, rp_str_between(raw.p + plain, raw.p + i));
			rp_buf_printf(out, "\\x%02x", (unsigned char)raw.p[i]);
			plain = i + 1;
		}
	if (plain < raw.n)
		rp_buf_add(out, rp_str_from(raw, plain));
}

void
rp_unescape(struct rp_buf *out, struct rp_str escaped)
{
	const char *p = escaped.p;

	for (size_t i = 0; i < escaped.n; i++) {
		if (p[i] == '\\' && i + 3 < escaped.n && p[i + 1] == 'x' &&
		    rp_hex_digit(p[i + 2]) >= 0 && rp_hex_digit(p[i + 3]) >= 0) {
			rp_buf_addc(out,
			            (char)(16 * rp_hex_digit(p[i + 2]) + rp_hex_digit(p[i + 3])));
			i += 3;
		} else {
			rp_buf_addc(out, p[i]);
		}
	}
}

void
rp_show(struct rp_buf *out, struct rp_str escaped)
{
	struct rp_buf raw = {0};

	if (rp_str_find(escaped, "\\")) {
		rp_unescape(&raw, escaped);
		escaped = rp_buf_str(&raw);
	}
	rp_buf_add_visible(out, escaped);
	rp_buf_free(&raw);
}

bool
rp_path_next(struct rp_str *path, struct rp_str *frame)
{
	if (!path->n)
		return false;
	*frame = rp_str_cut(path, ';');
	return true;
}

size_t
rp_path_depth(struct rp_str path)
{
	struct rp_str frame;
	size_t depth = 0;

	while (rp_path_next(&path, &frame))
		depth++;
	return depth;
}

struct rp_frame
rp_frame_split(struct rp_str frame)
{
	struct rp_str name = rp_str_cut(&frame, '|');
	struct rp_str place = rp_str_cut(&frame, '|');

	return (struct rp_frame){name, place, frame};
}

static void
add_part(struct rp_buf *path, struct rp_str part, bool raw)
{
	if (raw)
		rp_escape(path, part, RP_IN_FRAME);
	else
		rp_buf_add(path, part);
}

static void
add_frame(struct rp_buf *path, struct rp_frame frame, bool raw)
{
	if (path->n)
		rp_buf_addc(path, ';');
	if (rp_str_is(frame.name, "-"))
		rp_buf_adds(path, "\\x2d");
	else
		add_part(path, frame.name, raw);
	/* The bar also keeps a frame that has nothing else from vanishing. */
	if (frame.place.n || frame.type.n || !frame.name.n) {
		rp_buf_addc(path, '|');
		add_part(path, frame.place, raw);
	}
	if (frame.type.n) {
		rp_buf_addc(path, '|');
		add_part(path, frame.type, raw);
	}
}

void
rp_path_add(struct rp_buf *path, struct rp_frame frame)
{
	add_frame(path, frame, false);
}

void
rp_path_add_raw(struct rp_buf *path, struct rp_frame frame)
{
	add_frame(path, frame, true);
}

void
rp_path_extend(struct rp_buf *path, struct rp_str more)
{
	if (path->n && more.n)
		rp_buf_addc(path, ';');
	rp_buf_add(path, more);
}

struct rp_str
rp_path_beyond(struct rp_str path, struct rp_str other)
{
	struct rp_str rest = path, own, theirs;

	while (rp_path_next(&rest, &own) && rp_path_next(&other, &theirs) &&
	       rp_str_equal(rp_frame_split(own).name, rp_frame_split(theirs).name))
		path = rest;
	return path;
}

struct rp_str
rp_place_module(struct rp_str place)
{
	struct rp_str module = place;

	while (module.n && rp_hex_digit(module.p[module.n - 1]) >= 0)
		module.n--;
	if (module.n < place.n && (rp_str_chop(&module, "+0x") || rp_str_chop(&module, "@")))
		return module;
	return place;
}

/* The offset of an MPI call in its binary tells a reader no more than the calling function does. */
static bool
place_usually_counts(struct rp_frame frame, bool in_function)
{
	if (rp_str_is(frame.type, "mpi"))
		return !in_function || rp_place_module(frame.place).n == frame.place.n;
	return rp_str_is(frame.type, "loop");
}

void
rp_path_reduce(struct rp_buf *out, struct rp_str path, enum rp_places places, bool merge_leaf)
{
	struct rp_str text;

	bool in_function = false;

	out->n = 0;
	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);
		bool counts = places == RP_PLACES_ALL ||
		              (places == RP_PLACES_MPI && place_usually_counts(frame, in_function));

		in_function = !frame.type.n;
		if (rp_str_is(frame.name, RP_UNNAMED)) {
			if (!counts || (merge_leaf && !path.n))
				frame.place = rp_place_module(frame.place);
		} else if (!counts) {
			frame.place.n = 0;
		}
		rp_path_add(out, frame);
	}
}
