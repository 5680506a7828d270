/* Writes a file under a temporary name, and renames it once it is complete. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "io/atomic_file.h"

static char *
directory_of(const char *path)
{
	struct rp_str name = rp_str_basename(rp_str(path));

	return name.p == path ? rp_format("./") : rp_strdup(rp_str_between(path, name.p));
}

static char *
draft_name(const char *path)
{
	char *directory = directory_of(path), *name;
	unsigned long long random = (unsigned long long)getpid();

	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	name = rp_format("%s.rankpipe-%016llx", directory, random);
	free(directory);
	return name;
}

/* A file without a name leaves nothing behind even after SIGKILL. */
static void
open_draft(struct rp_target *target)
{
	char *directory = directory_of(target->path);

	target->fd = -1;
	if (access("/proc/self/fd", F_OK) == 0)
		target->fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	free(directory);
	if (target->fd >= 0)
		return;
	target->draft = draft_name(target->path);
	rp_remove_at_exit(target->draft);
	target->fd = open(target->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static void
forget(struct rp_target *target)
{
	if (target->draft)
		rp_remove_at_exit(NULL);
	free(target->draft);
	free(target->path);
	*target = (struct rp_target){.fd = -1};
}

bool
rp_target_open(struct rp_target *target, const char *path)
{
	struct stat st;
	bool exists = stat(path, &st) == 0;

	*target = (struct rp_target){0};
	if (exists &&
	    (!S_ISREG(st.st_mode) || rp_str_among(rp_str(path), "/dev/std* /dev/fd/* /proc/*"))) {
		target->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
		return target->fd >= 0;
	}
	if (exists && access(path, W_OK) != 0)
		return false;
	if (!exists || !(target->path = realpath(path, NULL)))
		target->path = rp_strdup(rp_str(path));
	open_draft(target);
	if (target->fd < 0) {
		forget(target);
		return false;
	}
	if (exists)
		fchmod(target->fd, st.st_mode & 0777);
	return true;
}

static bool
name_draft(struct rp_target *target)
{
	char link[64];

	target->draft = draft_name(target->path);
	rp_remove_at_exit(target->draft);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", target->fd);
	return linkat(AT_FDCWD, link, AT_FDCWD, target->draft, AT_SYMLINK_FOLLOW) == 0;
}

bool
rp_target_close(struct rp_target *target, const char *suffix)
{
	bool keep = target->path && suffix;
	bool ok = !keep || target->draft || name_draft(target);
	int error;

	ok &= close(target->fd) == 0;
	if (ok && keep) {
		char *name = rp_format("%s%s", target->path, suffix);

		ok = rename(target->draft, name) == 0;
		free(name);
	}
	error = errno;
	if (target->draft && !(ok && keep))
		unlink(target->draft);
	forget(target);
	errno = error;
	return ok;
}
