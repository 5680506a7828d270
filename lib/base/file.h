/* File descriptors and temporary files. Unless noted, a failure sets errno and prints nothing. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <rankpipe/buf.h>

/* Writes all of BYTES, even if FD is non-blocking. */
bool rp_write_all(int fd, struct rp_str bytes);

/* Replaces the contents of BUF with those of the file. */
bool rp_read_file(const char *path, struct rp_buf *buf);

/* Enlarges a pipe's buffer, to save context switches. Does nothing if FD is not a pipe. */
void rp_widen_pipe(int fd);

/* TMPDIR, or /tmp. */
const char *rp_scratch_directory(void);

/*
 * Creates an unnamed file in that directory, so that nothing is left behind even after a crash. On
 * failure, prints an error and returns -1.
 */
int rp_scratch_file(void);

/*
 * Set by rp_cli_start. If false, the program keeps its own SIGBUS handler, and the reader does not
 * map files.
 */
extern bool rp_may_catch_sigbus;

/*
 * Maps SIZE bytes of FD for reading, followed by at least a page of zeros. If the file shrinks,
 * touching the lost part raises SIGBUS, which a command turns into a message and exit status 2.
 */
const char *rp_map(int fd, size_t size);
void rp_unmap(const char *map, size_t size);

/* Installs the same SIGBUS handler, for files that were not mapped with rp_map. */
void rp_expect_lost_pages(void);

/* Removes PATH if the program exits or is ended by a signal. One path at a time; NULL cancels. */
void rp_remove_at_exit(const char *path);

#endif
