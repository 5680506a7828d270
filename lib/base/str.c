/* Searches and compares slices of text. */
#include <rankpipe/str.h>

int
rp_str_compare(struct rp_str a, struct rp_str b)
{
	size_t n = a.n < b.n ? a.n : b.n;
	int order = n ? memcmp(a.p, b.p, n) : 0;

	return order ? order : (a.n > b.n) - (a.n < b.n);
}

const char *
rp_str_find(struct rp_str s, const char *needle)
{
	return s.n ? memmem(s.p, s.n, needle, strlen(needle)) : NULL;
}

const char *
rp_str_find_last(struct rp_str s, const char *needle)
{
	for (; s.n > 0; s.n--)
		if (rp_str_ends(s, needle))
			return s.p + s.n - strlen(needle);
	return NULL;
}

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct rp_str
rp_str_trim(struct rp_str s)
{
	while (s.n && is_blank(s.p[0]))
		s = rp_str_from(s, 1);
	while (s.n && is_blank(s.p[s.n - 1]))
		s.n--;
	return s;
}

struct rp_str
rp_str_basename(struct rp_str s)
{
	const char *slash = s.n ? memrchr(s.p, '/', s.n) : NULL;

	return slash ? rp_str_between(slash + 1, s.p + s.n) : s;
}

bool
rp_str_among(struct rp_str s, const char *words)
{
	for (struct rp_str rest = rp_str(words); rest.n;) {
		struct rp_str word = rp_str_cut(&rest, ' ');

		if (rp_str_chop(&word, "*") ? rp_str_equal(rp_str_head(s, word.n), word)
		                            : rp_str_equal(s, word))
			return true;
	}
	return false;
}
