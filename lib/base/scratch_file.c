/* Makes temporary files that have no name. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"

const char *
rp_scratch_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

int
rp_scratch_file(void)
{
	const char *directory = rp_scratch_directory();
	int fd = open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0) { /* Network file systems lack O_TMPFILE. */
		char *name = rp_format("%s/rankpipe.XXXXXX", directory);

		if ((fd = mkostemp(name, O_CLOEXEC)) >= 0)
			unlink(name);
		else
			rp_error("%s: cannot make a temporary file: %s (set TMPDIR)", directory,
			         strerror(errno));
		free(name);
	}
	return fd;
}
