/* Sorted runs in one temporary file, and their merge: the half of an external sort on disk. */
#ifndef SORT_RUN_FILE_H
#define SORT_RUN_FILE_H

#include <stdint.h>

#include <rankpipe/buf.h>

struct rp_run_file;

/* If no file can be made in TMPDIR, prints an error. The result then fails on the first write. */
struct rp_run_file *rp_run_file_create(void);
void rp_run_file_destroy(struct rp_run_file *file);

/* Starts the next run, and appends to the last one. A failure shows in rp_run_file_check. */
void rp_run_file_start_run(struct rp_run_file *file);
void rp_run_file_append(struct rp_run_file *file, struct rp_str bytes);

/* Appends up to SIZE bytes from OFFSET in a RUN to OUT. False at the run's end or on failure. */
bool rp_run_file_read(struct rp_run_file *file, size_t run, uint64_t offset, size_t size,
                      struct rp_buf *out);

/* Records are in order of key, then of COMPARE unless that is NULL, then of run. */
struct rp_run_format {
	size_t header_size; /* the bytes of a record that KEY and SIZE look at */
	uint64_t (*key)(const void *record, void *context);
	size_t (*size)(const void *record); /* NULL if a record is only its header */
	int (*compare)(const void *a, const void *b, void *context);
	void *context;
};

/* Starts to merge all runs from their beginning, with about MEMORY bytes of buffers. */
void rp_run_file_rewind(struct rp_run_file *file, struct rp_run_format format, size_t memory);

/* The next record, valid until the next call. NULL at the end or on failure. */
const void *rp_run_file_next(struct rp_run_file *file);

bool rp_run_file_has_failed(const struct rp_run_file *file);

/* If anything has failed, returns false, and the first time prints "WHAT in TMPDIR: cause". */
bool rp_run_file_check(struct rp_run_file *file, const char *what);

#endif
