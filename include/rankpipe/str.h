/*
 * String slices: a pointer and a length. A slice does not own its text, and is not NUL-terminated.
 */
#ifndef RANKPIPE_STR_H
#define RANKPIPE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct rp_str {
	const char *p;
	size_t n;
};

/* The slice of a string literal. */
#define RP_STR(literal) ((struct rp_str){"" literal, sizeof(literal) - 1})

/* The two arguments that "%.*s" takes. */
#define RP_FMT(s) (int)(s).n, (s).p

static inline struct rp_str
rp_str(const char *s)
{
	return (struct rp_str){s, strlen(s)};
}

static inline struct rp_str
rp_str_between(const char *start, const char *end)
{
	return (struct rp_str){start, (size_t)(end - start)};
}

/* S from its Nth byte on. */
static inline struct rp_str
rp_str_from(struct rp_str s, size_t n)
{
	return (struct rp_str){s.p + n, s.n - n};
}

/* At most the first N bytes of S. */
static inline struct rp_str
rp_str_head(struct rp_str s, size_t n)
{
	return (struct rp_str){s.p, s.n < n ? s.n : n};
}

static inline bool
rp_str_equal(struct rp_str a, struct rp_str b)
{
	return a.n == b.n && (a.n == 0 || memcmp(a.p, b.p, a.n) == 0);
}

static inline bool
rp_str_is(struct rp_str s, const char *text)
{
	return rp_str_equal(s, rp_str(text));
}

static inline bool
rp_str_starts(struct rp_str s, const char *prefix)
{
	return rp_str_is(rp_str_head(s, strlen(prefix)), prefix);
}

static inline bool
rp_str_ends(struct rp_str s, const char *suffix)
{
	size_t n = strlen(suffix);

	return s.n >= n && rp_str_is(rp_str_from(s, s.n - n), suffix);
}

/* Removes PREFIX from the front of *S, if it is there. */
static inline bool
rp_str_skip(struct rp_str *s, const char *prefix)
{
	if (!rp_str_starts(*s, prefix))
		return false;
	*s = rp_str_from(*s, strlen(prefix));
	return true;
}

/* Removes SUFFIX from the end of *S, if it is there. */
static inline bool
rp_str_chop(struct rp_str *s, const char *suffix)
{
	if (!rp_str_ends(*s, suffix))
		return false;
	s->n -= strlen(suffix);
	return true;
}

/* Returns *S up to its first SEPARATOR, or all of it, and leaves what follows in *S. */
static inline struct rp_str
rp_str_cut(struct rp_str *s, char separator)
{
	const char *at = s->n ? memchr(s->p, separator, s->n) : NULL;
	struct rp_str head = at ? rp_str_between(s->p, at) : *s;

	if (s->n)
		*s = rp_str_from(*s, head.n + (at != NULL));
	return head;
}

/* Orders by bytes, whatever the locale. */
int rp_str_compare(struct rp_str a, struct rp_str b);

/* The first or last occurrence of NEEDLE in S, or NULL. */
const char *rp_str_find(struct rp_str s, const char *needle);
const char *rp_str_find_last(struct rp_str s, const char *needle);

/* S without blanks and line ends on either side. */
struct rp_str rp_str_trim(struct rp_str s);

/* What follows the last slash. */
struct rp_str rp_str_basename(struct rp_str s);

/* Whether S is one of the space-separated WORDS. A word that ends in `*` is a prefix. */
bool rp_str_among(struct rp_str s, const char *words);

#endif
