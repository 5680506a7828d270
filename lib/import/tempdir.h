/* A private directory in TMPDIR that is removed however the process ends, even by SIGKILL. */
#ifndef IMPORT_TEMPDIR_H
#define IMPORT_TEMPDIR_H

#include <stdbool.h>
#include <sys/types.h>

struct rp_tempdir {
	char *directory; /* NULL if there is none */
	pid_t pid;       /* of a child that waits for the end of a pipe from us */
	int pipe;
};

/* Makes the directory. NAMES, NULL-terminated, lists the entries that it may get. Sets errno. */
bool rp_tempdir_start(struct rp_tempdir *tempdir, const char *const *names);

/* Removes it, if there is one. */
void rp_tempdir_finish(struct rp_tempdir *tempdir);

#endif
