/* Reads the limits file, and finds the limit of a path. */
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "diff/thresholds.h"

enum { MAX_FILE = 1 << 20, MILLION = 1000 * 1000 };

/* How often these are called depends on timing. */
static const char polling_calls[] =
    "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Request_get_status MPI_Waitsome MPI_Win_test";

struct rule {
	struct rp_limit limit;
	char *wildcard; /* for fnmatch on ";frame;frame"; NULL for the whole run */
	struct rp_str pattern;
	unsigned line; /* 0 if built in */
	bool used;
};

struct rp_limits {
	const char *file;
	struct rp_buf text;
	RP_ARRAY(struct rule) rules; /* the first is the usual limit, and later ones win */
	const struct rp_tree *paths;
	uint32_t *rule_of; /* each node */
};

bool
rp_limit_is_reached(const struct rp_limit *limit, double change, double was, double run)
{
	double least = fmax(limit->threshold / 100 * was, limit->floor / 100 * run);

	return change > RP_ROUNDING * fabs(was) && change >= least * (1 - RP_ROUNDING);
}

void
rp_path_show(struct rp_buf *out, struct rp_str path, char separator)
{
	struct rp_str text;

	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);

		rp_show(out, frame.name);
		if (frame.place.n) {
			rp_buf_adds(out, " at ");
			rp_show(out, frame.place);
		}
		if (path.n)
			rp_buf_addc(out, separator);
	}
}

/* Kernels' names are full of brackets, so only the star is special. */
static char *
make_wildcard(struct rp_str pattern)
{
	struct rp_buf wildcard = {0};

	rp_buf_adds(&wildcard, rp_str_skip(&pattern, "/") ? ";" : "*;");
	for (size_t i = 0; i < pattern.n; i++)
		if (pattern.p[i] == '/')
			rp_buf_adds(&wildcard, "[/;]");
		else
			rp_buf_printf(&wildcard, "%s%c", pattern.p[i] == '*' ? "" : "\\",
			              pattern.p[i]);
	rp_buf_cstr(&wildcard);
	return wildcard.p;
}

static void
add_rule(struct rp_limits *self, struct rp_limit limit, struct rp_str pattern, unsigned line)
{
	*RP_PUSH(self->rules) = (struct rule){
	    limit, rp_str_is(pattern, "-") ? NULL : make_wildcard(pattern), pattern, line, false};
}

static struct rp_str
take_word(struct rp_str *line)
{
	struct rp_str word = {line->p, 0};

	while (word.n < line->n && word.p[word.n] != ' ' && word.p[word.n] != '\t')
		word.n++;
	*line = rp_str_trim(rp_str_from(*line, word.n));
	return word;
}

bool
rp_limit_parse(struct rp_str text, double *percent)
{
	int64_t millionths;

	rp_str_chop(&text, "%");
	if (!rp_parse_decimal(text, MILLION, RP_FIXED_POINT, &millionths) || millionths < 0)
		return false;
	*percent = (double)millionths / MILLION;
	return true;
}

static bool
refuse(const struct rp_limits *self, unsigned line, const char *expected, struct rp_str found)
{
	return rp_error("%s:%u: expected %s, not '%.*s'", self->file, line, expected,
	                RP_FMT(rp_str_head(found, 60)));
}

static bool
parse_line(struct rp_limits *self, struct rp_str line, unsigned number, const char *metric)
{
	struct rp_limit limit = self->rules.v[0].limit;
	struct rp_str word = take_word(&line);
	bool holds = true;

	limit.ignore = rp_str_is(word, "ignore");
	if (!limit.ignore && !rp_limit_parse(word, &limit.threshold))
		return refuse(self, number, "ignore or a percentage like 25%", word);
	while (rp_str_starts(line, "floor=") || rp_str_starts(line, "metric=")) {
		word = take_word(&line);
		if (rp_str_skip(&word, "metric="))
			holds = rp_str_is(word, metric);
		else if (!rp_limit_parse(rp_str_from(word, strlen("floor=")), &limit.floor))
			return refuse(self, number, "a floor like floor=0.5%", word);
	}
	if (!line.n)
		return rp_error("%s:%u: the limit needs a path after it", self->file, number);
	if (holds)
		add_rule(self, limit, line, number);
	return true;
}

static bool
load(struct rp_limits *self)
{
	gzFile file = gzopen(self->file, "rbe");
	int n, error;

	if (!file)
		return rp_error("%s: %s", self->file, strerror(errno));
	n = gzread(file, rp_buf_room(&self->text, MAX_FILE + 1), MAX_FILE + 1);
	gzerror(file, &error);
	if (error)
		rp_error("%s: %s", self->file,
		         error == Z_ERRNO ? strerror(errno) : "damaged gzip data");
	gzclose(file);
	self->text.n = (size_t)RP_MAX(n, 0);
	if (!error && memchr(self->text.p, '\0', self->text.n))
		return rp_error("%s: not UTF-8 text; save it as that", self->file);
	return !error && (n <= MAX_FILE || rp_error("%s: past the limit of 1 MiB", self->file));
}

static bool
parse(struct rp_limits *self, const char *metric)
{
	struct rp_str text = rp_buf_str(&self->text);
	char end = rp_str_find(text, "\n") ? '\n' : '\r';

	rp_str_skip(&text, "\xef\xbb\xbf");
	for (unsigned number = 1; text.n; number++) {
		struct rp_str line = rp_str_trim(rp_str_cut(&text, end));

		if (line.n && line.p[0] != '#' && !parse_line(self, line, number, metric))
			return false;
	}
	return true;
}

struct rp_limits *
rp_limits_read(const char *file, const char *metric, struct rp_limit usual)
{
	struct rp_limits *self = rp_alloc(1, sizeof(*self));

	self->file = file;
	add_rule(self, usual, RP_STR("-"), 0);
	for (struct rp_str calls = rp_str(polling_calls); calls.n && !strcmp(metric, "calls");)
		add_rule(self, (struct rp_limit){.ignore = true}, take_word(&calls), 0);
	if (!file || (load(self) && parse(self, metric)))
		return self;
	rp_limits_destroy(self);
	return NULL;
}

void
rp_limits_destroy(struct rp_limits *limits)
{
	if (!limits)
		return;
	for (size_t i = 0; i < limits->rules.n; i++)
		free(limits->rules.v[i].wildcard);
	free(limits->rules.v);
	free(limits->rule_of);
	rp_buf_free(&limits->text);
	free(limits);
}

char *
rp_limits_beside(const char *run)
{
	struct rp_str stem = rp_str(run);
	char *file;

	while (rp_str_chop(&stem, "/"))
		continue;
	if (!rp_str_chop(&stem, ".rp.gz") && !rp_str_chop(&stem, ".rp"))
		rp_str_chop(&stem, ".run");
	file = rp_format("%.*s.limits", RP_FMT(stem));
	if (strcmp(run, "-") != 0 && access(file, F_OK) == 0)
		return file;
	free(file);
	return NULL;
}

static uint32_t
inherited(const struct rp_limits *self, uint32_t node)
{
	uint32_t parent = rp_tree_parent(self->paths, node);

	return parent == RP_ROOT ? 0 : self->rule_of[parent];
}

/* SHOWN is NULL for the whole run. */
static void
match(struct rp_limits *self, uint32_t node, const char *shown)
{
	self->rule_of[node] = inherited(self, node);
	for (uint32_t i = 1; i < self->rules.n; i++) {
		struct rule *rule = &self->rules.v[i];

		if (shown ? rule->wildcard && fnmatch(rule->wildcard, shown, 0) == 0
		          : !rule->wildcard) {
			rule->used = true;
			self->rule_of[node] = RP_MAX(self->rule_of[node], i);
		}
	}
}

void
rp_limits_apply(struct rp_limits *limits, const struct rp_tree *paths)
{
	struct rp_buf path = {0}, shown = {0};

	limits->paths = paths;
	limits->rule_of = rp_alloc(rp_tree_size(paths), sizeof(*limits->rule_of));
	match(limits, RP_ROOT, NULL);
	for (uint32_t node = 1; node < rp_tree_size(paths) && limits->rules.n > 1; node++) {
		shown.n = 0;
		rp_buf_addc(&shown, ';');
		rp_path_show(&shown, rp_tree_path(paths, node, &path), ';');
		match(limits, node, rp_buf_cstr(&shown));
	}
	for (size_t i = 0; i < limits->rules.n; i++)
		if (limits->rules.v[i].line && !limits->rules.v[i].used)
			rp_warn("%s:%u: no path matches '%.*s'", limits->file,
			        limits->rules.v[i].line,
			        RP_FMT(rp_str_head(limits->rules.v[i].pattern, 200)));
	rp_buf_free(&path);
	rp_buf_free(&shown);
}

const struct rp_limit *
rp_limit_of(const struct rp_limits *limits, uint32_t node)
{
	return &limits->rules.v[limits->rule_of[node]].limit;
}

bool
rp_limit_starts_at(const struct rp_limits *limits, uint32_t node)
{
	return limits->rule_of[node] != inherited(limits, node);
}
