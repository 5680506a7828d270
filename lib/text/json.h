/*
 * Writes JSON into a buffer, with its commas and escapes. KEY is a member's name that needs no
 * escapes, or NULL for an element of an array.
 */
#ifndef TEXT_JSON_H
#define TEXT_JSON_H

#include <math.h>

#include <rankpipe/buf.h>

/* Unless noted, a byte that is not printable UTF-8 is read as Latin-1. */
enum rp_json_style {
	RP_JSON_CHROME, /* {"a":1,"b":2}; such bytes become the text \xhh, as in records */
	RP_JSON_SCRIPT, /* {"a":1,"b":2}; no string can end an HTML script element */
	RP_JSON_SPACED, /* {"a": 1, "b": 2} */
	RP_JSON_KOKKOS  /* "a" : 1, with each item and closing bracket on a new line */
};

/* Set the first two members. OUT may be written out and emptied at any time. */
struct rp_json {
	struct rp_buf *out;
	enum rp_json_style style;
	const char *space; /* if set, replaces the usual space before the next item or bracket */
	bool needs_comma;
};

void rp_json_add_space(struct rp_json *json, bool before_item);

/* Starts an item, and returns the buffer to which the caller adds its value. */
static inline __attribute__((always_inline)) struct rp_buf *
rp_json_item(struct rp_json *json, const char *key)
{
	static const char after_key[][4] = {"\": ", {'"', ' ', ':', ' '}};
	struct rp_buf *out = json->out;
	size_t n = key ? strlen(key) : 0;
	char *at;

	if (json->needs_comma)
		rp_buf_addc(out, ',');
	if (json->space || json->style >= RP_JSON_SPACED)
		rp_json_add_space(json, true);
	json->needs_comma = true;
	if (!key)
		return out;
	at = rp_buf_room(out, n + 5);
	*at = '"';
	memcpy(mempcpy(at + 1, key, n), after_key[json->style == RP_JSON_KOKKOS],
	       sizeof(*after_key));
	out->n += n + 3 + (json->style >= RP_JSON_SPACED) + (json->style == RP_JSON_KOKKOS);
	return out;
}

/* Adds TEXT, any bytes, as a string: the value of the item that was just started. */
void rp_json_quote(const struct rp_json *json, struct rp_str text);

/* BRACKET is that of an object or an array. */
#define rp_json_open(json, key, bracket)                                                           \
	(rp_buf_addc(rp_json_item(json, key), bracket), (json)->needs_comma = false)
void rp_json_close(struct rp_json *json, char bracket);

#define rp_json_string(json, key, text) (rp_json_item(json, key), rp_json_quote(json, text))
#define rp_json_integer(json, key, number) rp_buf_add_number(rp_json_item(json, key), number)
#define rp_json_bool(json, key, is) rp_buf_adds(rp_json_item(json, key), (is) ? "true" : "false")

/* Starts a member with any KEY. Its value is then written with a NULL key. */
void rp_json_key(struct rp_json *json, struct rp_str key);

/* These write null for NULL, for a negative INDEX, and for a NUMBER that is not finite. */
void rp_json_word(struct rp_json *json, const char *key, const char *word);
void rp_json_index(struct rp_json *json, const char *key, rp_sum index);
#define rp_json_real(json, key, format, number)                                                    \
	(isfinite(number) ? rp_buf_printf(rp_json_item(json, key), format, number)                 \
	                  : rp_json_word(json, key, NULL))

/* A string like "0-16,20". */
struct rp_rankset;
void rp_json_ranks(struct rp_json *json, const char *key, const struct rp_rankset *ranks);

#endif
