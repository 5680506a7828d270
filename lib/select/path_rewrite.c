/* Applies --under, --drop, --rename and --depth to paths, and remembers the results. */
#include <stdio.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "select/path_rewrite.h"

enum { REMEMBERED_BYTES = 4 << 20, GROUPS = 10 };

struct rp_reshaper {
	const struct rp_path_rules *rules;
	struct rp_table *known;
	struct rp_arena paths;
	struct rp_buf path, name, renamed, spare;
};

static const char *
add_pattern(rp_patterns *patterns, struct rp_str text, const char *replacement)
{
	static char expected[160];
	struct rp_pattern pattern = {.replacement = replacement};
	char *source = rp_strdup(text), why[100];
	int error = regcomp(&pattern.regex, source, REG_EXTENDED | (replacement ? 0 : REG_NOSUB));

	free(source);
	if (!error) {
		*RP_PUSH(*patterns) = pattern;
		return NULL;
	}
	regerror(error, &pattern.regex, why, sizeof(why));
	snprintf(expected, sizeof(expected), "an extended regular expression (%s)", why);
	return expected;
}

const char *
rp_add_pattern(const struct rp_option *option, const char *text)
{
	return *text ? add_pattern(option->target, rp_str(text), NULL) : "a regular expression";
}

const char *
rp_add_renaming(const struct rp_option *option, const char *text)
{
	const char *equals = strrchr(text, '='), *expected;
	rp_patterns *patterns = option->target;

	if (!equals || equals == text)
		return "REGEX=NAME, like 'step [0-9]+=step'";
	if ((expected = add_pattern(patterns, rp_str_between(text, equals), equals + 1)))
		return expected;
	for (const char *p = equals; (p = strchr(p, '\\')) && p[1]; p += 2)
		if (rp_is_digit(p[1]) &&
		    (size_t)(p[1] - '0') > patterns->v[patterns->n - 1].regex.re_nsub)
			return "a NAME that refers only to groups of its REGEX";
	return NULL;
}

static void
free_patterns(rp_patterns *patterns)
{
	for (size_t i = 0; i < patterns->n; i++)
		regfree(&patterns->v[i].regex);
	free(patterns->v);
}

void
rp_path_rules_free(struct rp_path_rules *rules)
{
	free_patterns(&rules->match);
	free_patterns(&rules->drop);
	free_patterns(&rules->rename);
}

struct rp_reshaper *
rp_reshaper_create(const struct rp_path_rules *rules)
{
	struct rp_reshaper *reshaper = rp_alloc(1, sizeof(*reshaper));

	reshaper->rules = rules;
	reshaper->known = rp_table_create(sizeof(struct rp_shaped));
	return reshaper;
}

void
rp_reshaper_destroy(struct rp_reshaper *reshaper)
{
	rp_table_destroy(reshaper->known);
	rp_arena_free(&reshaper->paths);
	rp_buf_free(&reshaper->path);
	rp_buf_free(&reshaper->name);
	rp_buf_free(&reshaper->renamed);
	rp_buf_free(&reshaper->spare);
	free(reshaper);
}

/* Searches NAME, which may hold NULs, from its byte FROM on. */
static bool
search(const struct rp_pattern *pattern, struct rp_buf *name, size_t from, regmatch_t *groups)
{
	groups[0] = (regmatch_t){(regoff_t)from, (regoff_t)name->n};
	return regexec(&pattern->regex, rp_buf_cstr(name), pattern->replacement ? GROUPS : 0,
	               groups, REG_STARTEND | (from ? REG_NOTBOL : 0)) == 0;
}

static bool
matches_any(const rp_patterns *patterns, struct rp_buf *name)
{
	regmatch_t groups[GROUPS];

	for (size_t i = 0; i < patterns->n; i++)
		if (search(&patterns->v[i], name, 0, groups))
			return true;
	return false;
}

static void
add_replacement(struct rp_buf *out, const char *text, const char *name, const regmatch_t *groups)
{
	for (; *text; text++) {
		bool escaped = *text == '\\' && text[1];
		const regmatch_t *group;

		text += escaped;
		group = escaped && rp_is_digit(*text) ? &groups[*text - '0'] : NULL;
		if (!group)
			rp_buf_addc(out, *text);
		else if (group->rm_so >= 0)
			rp_buf_add(out, rp_str_between(name + group->rm_so, name + group->rm_eo));
	}
}

/* Replaces every match in NAME, as sed's s///g would. */
static void
substitute(struct rp_buf *out, const struct rp_pattern *pattern, struct rp_buf *name)
{
	regmatch_t groups[GROUPS];
	size_t copied = 0;

	out->n = 0;
	for (size_t from = 0; from <= name->n && search(pattern, name, from, groups);) {
		size_t start = (size_t)groups->rm_so, end = (size_t)groups->rm_eo;

		rp_buf_add(out, rp_str_between(name->p + copied, name->p + start));
		if (end > copied || !from)
			add_replacement(out, pattern->replacement, name->p, groups);
		copied = end;
		from = end + (start == end);
	}
	rp_buf_add(out, rp_str_from(rp_buf_str(name), copied));
}

/* The new name for the one in self->name. */
static struct rp_str
rename_frame(struct rp_reshaper *self)
{
	self->renamed.n = 0;
	rp_buf_add(&self->renamed, rp_buf_str(&self->name));
	for (size_t i = 0; i < self->rules->rename.n; i++) {
		struct rp_buf old = self->renamed;

		self->renamed = self->spare;
		substitute(&self->renamed, &self->rules->rename.v[i], &old);
		self->spare = old;
	}
	return rp_buf_str(&self->renamed);
}

/* Adds FRAME, whose name is in self->name, under the raw NAME. */
static void
add_frame(struct rp_reshaper *self, struct rp_str frame, struct rp_str name)
{
	if (self->path.n)
		rp_buf_addc(&self->path, ';');
	if (!rp_str_equal(name, rp_buf_str(&self->name))) {
		rp_escape(&self->path, name.n ? name : RP_STR(RP_UNNAMED), RP_IN_FRAME);
		frame = rp_str_from(frame, rp_frame_split(frame).name.n);
	}
	rp_buf_add(&self->path, frame.n || self->path.n ? frame : RP_STR("|"));
}

static void
shape(struct rp_reshaper *self, struct rp_shaped *shaped, struct rp_str path)
{
	const struct rp_path_rules *rules = self->rules;
	struct rp_str frame;
	int depth = 0;

	*shaped = (struct rp_shaped){.matches = !rules->match.n, .outside = rules->under != NULL};
	self->path.n = 0;
	for (struct rp_str rest = path; rp_path_next(&rest, &frame);) {
		struct rp_str name;

		self->name.n = 0;
		rp_unescape(&self->name, rp_frame_split(frame).name);
		name = rename_frame(self);
		shaped->matches = shaped->matches || matches_any(&rules->match, &self->name);
		shaped->outside = shaped->outside && !rp_str_is(name, rules->under) &&
		                  !rp_str_is(rp_buf_str(&self->name), rules->under) &&
		                  !rp_str_is(frame, rules->under);
		shaped->lost_leaf = shaped->outside || (rules->depth && depth == rules->depth) ||
		                    matches_any(&rules->drop, &self->name);
		if (!shaped->lost_leaf) {
			add_frame(self, frame, name);
			depth++;
		}
	}
	if (rp_str_is(rp_buf_str(&self->path), "-")) {
		self->path.n = 0;
		rp_buf_adds(&self->path, "\\x2d");
	}
	shaped->changed = !rp_str_equal(rp_buf_str(&self->path), path);
}

struct rp_shaped *
rp_reshape(struct rp_reshaper *self, struct rp_str path)
{
	struct rp_shaped *shaped = rp_table_get(self->known, path);

	if (shaped)
		return shaped;
	if (rp_table_bytes(self->known) + self->paths.bytes > REMEMBERED_BYTES) {
		rp_table_clear(self->known);
		rp_arena_free(&self->paths);
	}
	shaped = rp_table_put(self->known, path, NULL);
	shape(self, shaped, path);
	shaped->path = shaped->changed ? rp_arena_copy(&self->paths, rp_buf_str(&self->path))
	                               : rp_table_key(shaped);
	return shaped;
}
