/* Names, makes and removes the files of a run's directory. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "shm/rundir.h"

char *
rp_run_file(const char *directory, int32_t rank, const char *suffix)
{
	return rp_format("%s/rank-%d%s", directory, rank, suffix);
}

/* In a shared directory, another user's link could lead to any file of ours. */
static void
remove_mapping(const char *link)
{
	char target[PATH_MAX] = {0};
	struct stat st;
	int fd = open(link, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return;
	if (fstat(fd, &st) == 0 && st.st_uid == geteuid() &&
	    readlinkat(fd, "", target, sizeof(target) - 1) > 0 && target[0] == '/' &&
	    rp_str_starts(rp_str(basename(target)), RP_MAP_PREFIX))
		unlink(target);
	close(fd);
}

void
rp_run_remove(const char *directory, int32_t rank)
{
	static const char *const suffixes[] = {".map", ".hung", ".rp", ".rp.gz"};

	for (size_t i = 0; i < RP_COUNT(suffixes); i++) {
		char *path = rp_run_file(directory, rank, suffixes[i]);

		if (i == 0)
			remove_mapping(path);
		unlink(path);
		free(path);
	}
}

bool
rp_run_make_directory(const char *directory)
{
	char *path;
	int error = 0;

	if (mkdir(directory, 0777) == 0 || errno == EEXIST)
		return true;
	path = rp_format("%s/", directory);
	for (char *slash = path; !error && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
			error = errno;
	}
	free(path);
	errno = error;
	return !error;
}

void
rp_run_remove_from(const char *directory, int32_t size)
{
	DIR *listing = opendir(directory);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct rp_str name = rp_str(entry->d_name);
		int32_t rank;

		if (rp_str_skip(&name, "rank-") && rp_take_index(&name, &rank) && rank >= size &&
		    rp_str_among(name, ".rp .rp.gz .map .hung"))
			rp_run_remove(directory, rank);
	}
	closedir(listing);
}

int
rp_run_create(const char *directory, int32_t rank, const char *suffix)
{
	char *path = rp_run_file(directory, rank, suffix);
	int fd;

	rp_run_remove(directory, rank);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	free(path);
	return fd;
}
