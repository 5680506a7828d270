/* Lists matching files. In a listing, a series is "OPERAND FORM VERSION STEM", a NUL, its ranks and
 * a NUL. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "gather/list_files.h"
#include "io/operands.h"

enum { RANKED = 1, IN_DIRECTORY = 2 };

struct lister {
	struct rp_table *series; /* of rank sets */
	struct rp_buf key;
	int operand;
	bool ok;
};

/* PATH with "%r" wherever a number ends in RANK. */
static void
add_stem(struct rp_buf *out, struct rp_str path, int32_t rank)
{
	char *digits = rp_format("%d", rank);

	while (path.n) {
		struct rp_str after = path;

		if (rank >= 0 && rp_str_skip(&after, digits) &&
		    !(after.n && rp_is_digit(*after.p))) {
			rp_buf_adds(out, "%r");
			path = after;
		} else {
			rp_buf_add(out, *path.p == '%' ? RP_STR("%%") : rp_str_head(path, 1));
			path = rp_str_from(path, 1);
		}
	}
	free(digits);
}

/* A name without a rank may be a different file on each host, so its size and time count too. */
static void
add_file(struct lister *lister, const char *path, int32_t rank, int form)
{
	struct stat st = {0};

	if (rank < 0)
		stat(path, &st);
	lister->key.n = 0;
	rp_buf_printf(&lister->key, "%d %d %" PRId64 "@%" PRId64 ".%ld ", lister->operand,
	              form | (rank >= 0 ? RANKED : 0), (int64_t)st.st_size,
	              (int64_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
	add_stem(&lister->key, rp_str(path), rank);
	rp_rankset_add(rp_table_put(lister->series, rp_buf_str(&lister->key), NULL),
	               RP_MAX(rank, 0), RP_MAX(rank, 0));
}

/* The rank in the name of a file that trace-run wrote. */
static int32_t
rank_in_name(struct rp_str name)
{
	int32_t rank;

	rp_str_chop(&name, ".gz");
	return rp_str_skip(&name, "rank-") && rp_str_chop(&name, ".rp") &&
	               (name.n == 1 || !rp_str_starts(name, "0")) && rp_parse_index(name, &rank)
	           ? rank
	           : -1;
}

/* A directory without records on this host is no error, if it has some on another host. */
static void
add_directory(struct lister *lister, const char *path, int32_t rank)
{
	const char *slash = rp_str_ends(rp_str(path), "/") ? "" : "/";
	DIR *directory = opendir(path);

	if (!directory) {
		lister->ok = rp_error("%s: %s", path, strerror(errno));
		return;
	}
	for (struct dirent *entry; (entry = readdir(directory));)
		if (rp_is_record_file(entry->d_name)) {
			char *file = rp_format("%s%s%s", path, slash, entry->d_name);

			add_file(lister, file,
			         rank >= 0 ? rank : rank_in_name(rp_str(entry->d_name)),
			         rank >= 0 ? 0 : IN_DIRECTORY);
			free(file);
		}
	closedir(directory);
}

static void
add_match(void *lister, const char *path, int32_t rank, bool is_directory)
{
	if (is_directory)
		add_directory(lister, path, rank);
	else
		add_file(lister, path, rank, 0);
}

bool
rp_list_files(struct rp_buf *out, struct rp_operands operands)
{
	struct lister lister = {rp_table_create(sizeof(struct rp_rankset)), .ok = true};
	bool ok = true;
	void **sorted;

	for (; lister.operand < operands.count; lister.operand++)
		ok &= rp_each_match(operands.names[lister.operand], add_match, &lister);
	sorted = rp_table_sorted(lister.series, NULL);
	for (size_t i = 0; i < rp_table_count(lister.series); i++) {
		rp_buf_add(out, rp_table_key(sorted[i]));
		rp_buf_addc(out, '\0');
		rp_rankset_format(out, rp_rankset_tidy(sorted[i]), 0);
		rp_buf_addc(out, '\0');
		rp_rankset_free(sorted[i]);
	}
	free(sorted);
	rp_table_destroy(lister.series);
	rp_buf_free(&lister.key);
	return ok && lister.ok;
}

static void
parse_key(struct rp_series *series, struct rp_str key)
{
	int32_t form = 0;

	series->key = key;
	rp_parse_index(rp_str_cut(&key, ' '), &series->operand);
	rp_parse_index(rp_str_cut(&key, ' '), &form);
	rp_str_cut(&key, ' ');
	series->is_ranked = form & RANKED;
	series->in_directory = form & IN_DIRECTORY;
	series->stem = key.p;
}

bool
rp_listing_next(struct rp_str *listing, struct rp_series *series, struct rp_rankset *ranks)
{
	if (!listing->n)
		return false;
	parse_key(series, rp_str_cut(listing, '\0'));
	rp_rankset_add_text(ranks, rp_str_cut(listing, '\0'));
	return true;
}
