/* Descriptors and scratch files. Unless noted, a failure sets errno and says nothing. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <rankpipe/buf.h>

/* Writes all of BYTES, waiting if FD does not block. */
bool rp_write_all(int fd, struct rp_str bytes);

/* Replaces the contents of BUF with those of the file. */
bool rp_read_file(const char *path, struct rp_buf *buf);

/* Lets a pipe hold more, so that its two ends take turns less often. Harmless on anything else. */
void rp_widen_pipe(int fd);

/* TMPDIR, or /tmp. */
const char *rp_scratch_directory(void);

/* A private file there that has no name, so nothing stays however we end. Says why it fails. */
int rp_scratch_file(void);

/* Set by rp_cli_start. Other programs keep their own SIGBUS, and the reader maps no files there. */
extern bool rp_may_catch_sigbus;

/*
 * Maps SIZE bytes of FD for reading, followed by at least a page of zeros. If the file shrinks,
 * touching the lost part raises SIGBUS, which a command turns into a message and exit status 2.
 */
const char *rp_map(int fd, size_t size);
void rp_unmap(const char *map, size_t size);

/* Does the same for files that were mapped in another way. */
void rp_expect_lost_pages(void);

/* Removes PATH if the program exits or is ended by a signal. One path at a time; NULL cancels. */
void rp_remove_at_exit(const char *path);

#endif
