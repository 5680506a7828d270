/* Turns the operands of a command into a list of files. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <rankpipe/diag.h>

#include "base/number.h"
#include "io/operands.h"
#include "io/sniff.h"

bool
rp_is_record_file(const char *name)
{
	return *name != '.' &&
	       (rp_str_ends(rp_str(name), ".rp") || rp_str_ends(rp_str(name), ".rp.gz"));
}

static int
is_record_file(const struct dirent *entry)
{
	return rp_is_record_file(entry->d_name);
}

bool
rp_files_add_directory(rp_files *files, const char *path)
{
	const struct rp_signature *foreign;
	struct dirent **entries;
	int n = scandir(path, &entries, is_record_file, versionsort);

	if (n < 0)
		return rp_error("%s: %s", path, strerror(errno));
	for (int i = 0; i < n; i++) {
		const char *slash = rp_str_ends(rp_str(path), "/") ? "" : "/";

		*RP_PUSH(*files) =
		    (struct rp_file){rp_format("%s%s%s", path, slash, entries[i]->d_name), -1};
		free(entries[i]);
	}
	free(entries);
	if (n > 0)
		return true;
	if ((foreign = rp_sniff_directory(path)))
		return rp_error("%s: looks like %s; %s", path, foreign->looks_like,
		                foreign->advice);
	return rp_error("%s: the directory has no .rp or .rp.gz files", path);
}

static int
is_mapping_link(const struct dirent *entry)
{
	return rp_str_starts(rp_str(entry->d_name), "rank-") &&
	       rp_str_ends(rp_str(entry->d_name), ".map");
}

/* The reader will find those ranks' files cut short; this says why, and what helps. */
static bool
add_run(rp_files *files, const char *path)
{
	struct dirent **links = NULL;
	int n = scandir(path, &links, is_mapping_link, versionsort);

	if (n > 0)
		rp_warn(
		    "%s: trace-run was killed, or still runs, for %d rank%s; trace-cat %s, on the same host, recovers the rest",
		    path, n, n == 1 ? "" : "s", path);
	while (n > 0)
		free(links[--n]);
	free(links);
	return rp_files_add_directory(files, path);
}

static bool
add_operand(rp_files *files, const char *path)
{
	struct stat st = {0};

	if (strcmp(path, "-") != 0 && stat(path, &st) != 0)
		return rp_error("%s: %s", path, strerror(errno));
	if (S_ISDIR(st.st_mode))
		return add_run(files, path);
	*RP_PUSH(*files) = (struct rp_file){rp_strdup(rp_str(path)), -1};
	return true;
}

bool
rp_files_add_operands(rp_files *files, char *const *operands, int count)
{
	bool ok = count > 0 || add_operand(files, "-");

	for (int i = 0; i < count; i++)
		ok &= add_operand(files, operands[i]);
	return ok;
}

void
rp_files_free(rp_files *files)
{
	for (size_t i = 0; i < files->n; i++)
		free(files->v[i].path);
	free(files->v);
	*files = (rp_files){0};
}

/* PATTERN with FIRST for its first "%r" and OTHERS for the rest. */
static char *
substitute(const char *pattern, const char *first, const char *others)
{
	struct rp_buf text = {0};

	for (struct rp_str rest = rp_str(pattern); rest.n;) {
		if (rp_str_skip(&rest, "%r")) {
			rp_buf_adds(&text, first);
			first = others;
			continue;
		}
		rp_buf_addc(&text, rest.p[0]);
		if (!rp_str_skip(&rest, "%%"))
			rest = rp_str_from(rest, 1);
	}
	rp_buf_cstr(&text);
	return text.p;
}

bool
rp_pattern_has_rank(const char *pattern)
{
	for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
		if (pattern[1] == 'r')
			return true;
	return false;
}

char *
rp_pattern_expand(const char *pattern, int32_t rank)
{
	char *digits = rp_format("%d", rank), *text = substitute(pattern, digits, digits);

	free(digits);
	return text;
}

/* Whether PATH matches PATTERN with DIGITS for its first "%r" and any zeros before the others. */
static bool
matches_with(const char *pattern, struct rp_str digits, const char *path)
{
	char *first = rp_strdup(digits), *others, *wildcard;
	bool matches;

	while (digits.n > 1 && rp_str_skip(&digits, "0"))
		continue;
	others = rp_format("*(0)%.*s", RP_FMT(digits));
	wildcard = substitute(pattern, first, others);
	matches = fnmatch(wildcard, path, FNM_PATHNAME | FNM_EXTMATCH) == 0;
	free(wildcard);
	free(others);
	free(first);
	return matches;
}

/* Tries each run of digits in PATH as the rank, whole ones first. Returns -1 if none fits. */
static int32_t
find_rank(const char *pattern, const char *path)
{
	for (int whole = 1; whole >= 0; whole--)
		for (const char *p = path; *p; p++) {
			size_t n = strspn(p, "0123456789");
			int32_t rank;

			if (whole && p > path && rp_is_digit(p[-1]))
				continue;
			for (; n > 0; n = whole ? 0 : n - 1)
				if (rp_parse_index((struct rp_str){p, n}, &rank) &&
				    matches_with(pattern, (struct rp_str){p, n}, path))
					return rank;
		}
	return -1;
}

static int
on_glob_error(const char *path, int error)
{
	return error != ENOENT && error != ENOTDIR && !rp_error("%s: %s", path, strerror(error));
}

static int
compare_files(const void *a, const void *b, void *unused)
{
	const struct rp_file *x = a, *y = b;

	(void)unused;
	return x->rank != y->rank ? RP_COMPARE(x->rank, y->rank) : strverscmp(x->path, y->path);
}

struct search {
	const char *pattern;
	rp_match_visitor *visit;
	void *context;
};

/* TYPE is d_type from readdir, which usually saves a call of stat. */
static void
consider(const struct search *search, const char *path, int type)
{
	bool ranked = rp_pattern_has_rank(search->pattern);
	int32_t rank = ranked ? find_rank(search->pattern, path) : -1;
	struct stat st;

	if (rank >= 0 || !ranked)
		search->visit(search->context, path, rank,
		              type != DT_REG && stat(path, &st) == 0 && S_ISDIR(st.st_mode));
}

/* DIRECTORY is empty or ends in a slash. Unlike glob, this does not hold all names at once. */
static bool
search_directory(const struct search *search, const char *directory, const char *wildcard)
{
	DIR *entries = opendir(*directory ? directory : ".");

	if (!entries)
		return !on_glob_error(directory, errno);
	for (struct dirent *entry; (entry = readdir(entries));)
		if (fnmatch(wildcard, entry->d_name, FNM_PERIOD) == 0) {
			char *path = rp_format("%s%s", directory, entry->d_name);

			consider(search, path, entry->d_type);
			free(path);
		}
	closedir(entries);
	return true;
}

bool
rp_each_match(const char *pattern, rp_match_visitor *visit, void *context)
{
	struct search search = {pattern, visit, context};
	char *wildcard = substitute(pattern, "[0-9]*", "[0-9]*");
	const char *name = rp_str_basename(rp_str(wildcard)).p;
	bool is_wild = strpbrk(name, "*?[") != NULL, ok = true;
	char *above = rp_strdup(is_wild ? rp_str_between(wildcard, name) : rp_str(wildcard));
	glob_t found = {0};
	int status = *above ? glob(above, GLOB_NOSORT, on_glob_error, &found) : GLOB_NOMATCH;

	if (is_wild && !*above)
		ok = search_directory(&search, "", name);
	for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
		if (is_wild)
			ok &= search_directory(&search, found.gl_pathv[i], name);
		else
			consider(&search, found.gl_pathv[i], DT_UNKNOWN);
	globfree(&found);
	free(above);
	free(wildcard);
	return ok && (status == 0 || status == GLOB_NOMATCH);
}

static void
add_match(void *files, const char *path, int32_t rank, bool is_directory)
{
	(void)is_directory;
	*RP_PUSH(*(rp_files *)files) = (struct rp_file){rp_strdup(rp_str(path)), rank};
}

bool
rp_files_add_matches(rp_files *files, const char *pattern)
{
	size_t start = files->n;
	bool ok = rp_each_match(pattern, add_match, files);

	if (files->n > start)
		rp_sort(files->v + start, files->n - start, sizeof(*files->v), compare_files, NULL);
	return ok;
}
