/* Starts a helper process that removes a temporary directory when we end. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "import/tempdir.h"

/* Runs in its own session, so that signals that end the pipeline do not reach it. */
static _Noreturn void
await_end(const int ends[2], const char *directory, const char *const *names)
{
	char byte;

	setsid();
	close(ends[1]);
	while (read(ends[0], &byte, 1) < 0 && errno == EINTR)
		continue;
	for (bool is_inside = chdir(directory) == 0; is_inside && *names; names++)
		unlink(*names);
	rmdir(directory);
	_exit(0);
}

bool
rp_tempdir_start(struct rp_tempdir *tempdir, const char *const *names)
{
	char *base = realpath(rp_scratch_directory(), NULL);
	char *directory = base ? rp_format("%s/rankpipe-XXXXXX", base) : NULL;
	int ends[2], error;
	pid_t pid = -1;

	free(base);
	if (!directory || pipe2(ends, O_CLOEXEC) != 0) {
		free(directory);
		return false;
	}
	if (mkdtemp(directory) && (pid = fork()) == 0)
		await_end(ends, directory, names);
	error = errno;
	close(ends[0]);
	if (pid > 0) {
		*tempdir = (struct rp_tempdir){directory, pid, ends[1]};
		return true;
	}
	close(ends[1]);
	rmdir(directory);
	free(directory);
	errno = error;
	return false;
}

void
rp_tempdir_finish(struct rp_tempdir *tempdir)
{
	if (!tempdir->directory)
		return;
	close(tempdir->pipe);
	while (waitpid(tempdir->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	free(tempdir->directory);
	tempdir->directory = NULL;
}
