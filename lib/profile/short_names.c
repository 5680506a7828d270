/* Shortens the names of C++ functions. */
#include "profile/short_names.h"
#include "base/alloc.h"

enum { MOST_LEVELS = 3 };

static size_t
columns_of_byte(char c)
{
	/* From U+3000 on, most characters are wide. */
	return (c & 0xc0) == 0x80 ? 0 : (unsigned char)c >= 0xe3 ? 2 : 1;
}

size_t
rp_columns_of(struct rp_str text)
{
	size_t columns = 0;

	for (size_t i = 0; i < text.n; i++)
		columns += columns_of_byte(text.p[i]);
	return columns;
}

/* The length of "operator<<" and the like at the start of TEXT, whose brackets open nothing. */
static size_t
operator_length(struct rp_str text)
{
	static const char *const symbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
	                                      "<=",  ">=",  "->",  "<",   ">"};

	if (rp_str_skip(&text, "operator"))
		for (size_t i = 0; i < RP_COUNT(symbols); i++)
			if (rp_str_starts(text, symbols[i]))
				return strlen("operator") + strlen(symbols[i]);
	return 0;
}

/* Where in the output a qualified name starts, and where its latest part does. */
struct qualified {
	size_t start, part;
};

/* At a "::". The outermost name keeps its class; one in a template's arguments keeps nothing. */
static void
end_part(struct rp_buf *out, struct qualified *name, bool is_outermost, struct rp_str rest)
{
	/* A lambda is known only by the function around it. */
	bool is_lambda = rp_str_starts(rest, "{") || rp_str_starts(rest, "<lambda") ||
	                 (name->part < out->n && strchr("{<", out->p[name->part]));

	if (!is_lambda && !is_outermost) {
		out->n = name->part = name->start;
		return;
	}
	if (!is_lambda) {
		memmove(out->p + name->start, out->p + name->part, out->n - name->part);
		out->n -= name->part - name->start;
	}
	rp_buf_adds(out, "::");
	name->part = out->n;
}

/* Keeps what stands in at most LEVELS brackets. */
static void
add_levels(struct rp_buf *out, struct rp_str name, int levels)
{
	struct qualified names[MOST_LEVELS + 1] = {{out->n, out->n}};
	int level = 0;

	rp_buf_room(out, 0);
	while (name.n) {
		size_t length = RP_MAX(operator_length(name), 1);
		char c = name.p[0];

		if (rp_str_skip(&name, "(anonymous namespace)::"))
			continue;
		if (rp_str_skip(&name, "::")) {
			if (level <= levels)
				end_part(out, &names[level], !level, name);
			continue;
		}
		level -= level > 0 && (c == '>' || c == ')');
		if (level <= levels)
			rp_buf_add(out, rp_str_head(name, length));
		name = rp_str_from(name, length);
		level += c == '<' || c == '(';
		if ((c == '<' || c == '(') && level == levels + 1 && !rp_str_starts(name, ")"))
			rp_buf_adds(out, "...");
		else if (level <= levels && strchr("<(, ", c))
			names[level] = (struct qualified){out->n, out->n};
	}
}

/* How many of COLUMNS go to the end of NAME: half, or more if that keeps a method's name whole. */
static size_t
columns_for_end(struct rp_str name, size_t columns)
{
	const char *colon = memrchr(name.p, ':', name.n);
	size_t method = colon ? rp_columns_of(rp_str_between(colon, name.p + name.n)) + 1 : 0,
	       half = (columns - RP_MIN(columns, 2)) / 2;

	return method > half && method + strlen("Abc...") <= columns ? method : half;
}

static void
cut_middle(struct rp_buf *out, size_t from, size_t columns)
{
	size_t head = from, tail = out->n, taken = strlen("...");
	size_t start = columns - columns_for_end(rp_str_from(rp_buf_str(out), from), columns);

	while (head < tail &&
	       (taken + columns_of_byte(out->p[head]) <= start || !columns_of_byte(out->p[head])))
		taken += columns_of_byte(out->p[head++]);
	while (tail > head + 3 && taken + columns_of_byte(out->p[tail - 1]) <= columns)
		taken += columns_of_byte(out->p[--tail]);
	while (tail < out->n && !columns_of_byte(out->p[tail]))
		tail++;
	if (tail < head + 3)
		return;
	memcpy(out->p + head, "...", 3);
	memmove(out->p + head + 3, out->p + tail, out->n - tail);
	out->n -= tail - head - 3;
}

void
rp_add_short_name(struct rp_buf *out, struct rp_str name, size_t columns)
{
	size_t from = out->n;

	if (rp_str_ends(name, ">"))
		rp_str_skip(&name, "void "); /* A template's name starts with its return type. */
	for (int levels = MOST_LEVELS; levels >= 0; levels--) {
		out->n = from;
		add_levels(out, name, levels);
		if (rp_columns_of(rp_str_from(rp_buf_str(out), from)) <= columns)
			return;
	}
	cut_middle(out, from, columns);
}
