/* Reads a limits file, and finds the limit of each path. */
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "diff/thresholds.h"
#include "record/mpi_calls.h"

enum { MAX_FILE = 1 << 20, MILLION = 1000 * 1000 };

static const char own_metrics[] = "time calls bytes sent wait caused critical";

struct metric_use {
	struct rp_str name;
	unsigned line;
};

struct rule {
	struct rp_limit limit;
	char *wildcard; /* for fnmatch on ";frame;frame"; NULL for the whole run */
	struct rp_str pattern;
	unsigned line; /* 0 if built in */
	bool used;
	uint32_t next; /* in its list, or 0 */
};

/* The rules whose patterns have some word whole, so that only paths with that word can match. */
struct rule_list {
	uint32_t first, count;
};

struct rp_limits {
	const char *file;
	struct rp_buf text;
	RP_ARRAY(struct rule) rules; /* the first is the usual limit, and later ones win */
	RP_ARRAY(struct metric_use) metrics;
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
	    limit, rp_str_is(pattern, "-") ? NULL : make_wildcard(pattern), pattern, .line = line};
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

/* A comment starts at a # after a blank. One before a digit is part of a name, as in "step #3". */
static struct rp_str
without_comment(struct rp_str line)
{
	for (size_t i = 1; i < line.n; i++)
		if (line.p[i] == '#' && isblank((unsigned char)line.p[i - 1]) &&
		    (i + 1 == line.n || !rp_is_digit(line.p[i + 1])))
			return rp_str_trim(rp_str_head(line, i));
	return line;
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
	if (rp_str_starts(line, "% ") || rp_str_starts(line, "%\t"))
		take_word(&line);
	while (rp_str_starts(line, "floor=") || rp_str_starts(line, "metric=")) {
		word = take_word(&line);
		if (rp_str_skip(&word, "metric=")) {
			holds = rp_str_is(word, metric);
			*RP_PUSH(self->metrics) = (struct metric_use){word, number};
			if (!word.n)
				return refuse(self, number, "a metric like metric=bytes",
				              RP_STR("metric="));
		} else if (!rp_limit_parse(rp_str_from(word, strlen("floor=")), &limit.floor)) {
			return refuse(self, number, "a floor like floor=0.5%", word);
		}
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
		return rp_error("%s: not UTF-8 text; save the file as UTF-8", self->file);
	return !error &&
	       (n <= MAX_FILE || rp_error("%s: a limits file may have at most 1 MiB", self->file));
}

static bool
parse(struct rp_limits *self, const char *metric)
{
	struct rp_str text = rp_buf_str(&self->text);
	char end = rp_str_find(text, "\n") ? '\n' : '\r';

	rp_str_skip(&text, "\xef\xbb\xbf");
	for (unsigned number = 1; text.n; number++) {
		struct rp_str line = rp_str_trim(rp_str_cut(&text, end));

		if (line.n && line.p[0] != '#' &&
		    !parse_line(self, without_comment(line), number, metric))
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
	for (size_t i = 0; i < rp_mpi_call_count && strcmp(metric, "calls") == 0; i++)
		if (rp_mpi_calls[i].polls)
			add_rule(self, (struct rp_limit){.ignore = true},
			         rp_str(rp_mpi_calls[i].name), 0);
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
	free(limits->metrics.v);
	free(limits->rule_of);
	rp_buf_free(&limits->text);
	free(limits);
}

/* Whether A and B differ only in case and by one letter, or by two that are swapped. */
static bool
is_nearly(struct rp_str a, struct rp_str b)
{
	while (a.n && b.n && strncasecmp(a.p, b.p, 1) == 0) {
		a = rp_str_from(a, 1);
		b = rp_str_from(b, 1);
	}
	while (a.n && b.n && strncasecmp(a.p + a.n - 1, b.p + b.n - 1, 1) == 0) {
		a.n--;
		b.n--;
	}
	return (a.n <= 1 && b.n <= 1) ||
	       (a.n == 2 && b.n == 2 && a.p[0] == b.p[1] && a.p[1] == b.p[0]);
}

static bool
check_metric(const struct rp_limits *self, struct metric_use use, const struct rp_table *metrics)
{
	struct rp_str own = rp_str(own_metrics);
	struct rp_buf escaped = {0};
	bool is_known;

	rp_escape(&escaped, use.name, RP_IN_ATTR);
	is_known =
	    rp_str_among(use.name, own_metrics) || rp_table_get(metrics, rp_buf_str(&escaped));
	rp_buf_free(&escaped);
	for (size_t i = 0; !is_known && (own.n || i < rp_table_count(metrics));) {
		struct rp_str known =
		    own.n ? take_word(&own) : rp_table_key(rp_table_at(metrics, i++));

		if (is_nearly(use.name, known))
			return rp_error("%s:%u: there is no metric '%.*s'; did you mean '%.*s'?",
			                self->file, use.line, RP_FMT(use.name), RP_FMT(known));
	}
	if (!is_known)
		rp_warn("%s:%u: these runs have no metric '%.*s', so the line has no effect",
		        self->file, use.line, RP_FMT(rp_str_head(use.name, 60)));
	return true;
}

bool
rp_limits_check_metrics(const struct rp_limits *limits, const struct rp_table *metrics)
{
	for (size_t i = 0; i < limits->metrics.n; i++)
		if (!check_metric(limits, limits->metrics.v[i], metrics))
			return false;
	return true;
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

/* Takes the text up to the next end of a frame or slash. */
static struct rp_str
take_path_word(struct rp_str *text)
{
	struct rp_str word = {text->p, 0};

	while (word.n < text->n && word.p[word.n] != '/' && word.p[word.n] != ';')
		word.n++;
	*text = rp_str_from(*text, RP_MIN(word.n + 1, text->n));
	return word;
}

/* Puts a rule on the shortest list that it can be on. The empty word's is for all other rules. */
static void
list_rule(struct rp_limits *self, struct rp_table *lists, uint32_t index)
{
	struct rule *rule = &self->rules.v[index];
	struct rule_list *best = NULL, *list;

	for (struct rp_str left = rule->pattern; left.n && rule->wildcard;) {
		struct rp_str word = take_path_word(&left);

		if (!word.n || memchr(word.p, '*', word.n))
			continue;
		list = rp_table_put(lists, word, NULL);
		best = !best || list->count < best->count ? list : best;
	}
	list = best ? best : rp_table_put(lists, RP_STR(""), NULL);
	rule->next = list->first;
	*list = (struct rule_list){index, list->count + 1};
}

/* SHOWN is NULL for the whole run. */
static void
match(struct rp_limits *self, const struct rule_list *list, uint32_t node, const char *shown)
{
	for (uint32_t i = list ? list->first : 0; i; i = self->rules.v[i].next) {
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
	struct rp_table *lists = rp_table_create(sizeof(struct rule_list));
	struct rp_buf path = {0}, shown = {0};

	limits->paths = paths;
	limits->rule_of = rp_alloc(rp_tree_size(paths), sizeof(*limits->rule_of));
	for (uint32_t i = 1; i < limits->rules.n; i++)
		list_rule(limits, lists, i);
	match(limits, rp_table_get(lists, RP_STR("")), RP_ROOT, NULL);
	for (uint32_t node = 1; node < rp_tree_size(paths) && limits->rules.n > 1; node++) {
		shown.n = 0;
		rp_buf_addc(&shown, ';'); /* So its first word is the empty one. */
		rp_path_show(&shown, rp_tree_path(paths, node, &path), ';');
		rp_buf_cstr(&shown);
		limits->rule_of[node] = inherited(limits, node);
		for (struct rp_str left = rp_buf_str(&shown); left.n;)
			match(limits, rp_table_get(lists, take_path_word(&left)), node, shown.p);
	}
	rp_table_destroy(lists);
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
