/* Output: records or a report, to stdout or to a file that appears whole or not at all. */
#ifndef RANKPIPE_WRITER_H
#define RANKPIPE_WRITER_H

#include <rankpipe/record.h>

struct rp_writer;

/* Records are framed by begin and end lines; text is not. */
enum rp_content { RP_RECORDS, RP_TEXT };

/* How good a result is. */
enum rp_outcome { RP_WHOLE, RP_INCOMPLETE, RP_FAILED };

/*
 * Opens PATH, compressed if it ends in ".gz"; NULL or "-" is stdout. A regular file is written
 * under a temporary name until it is closed. Returns NULL on failure.
 */
struct rp_writer *rp_writer_open(const char *path, enum rp_content content);

/* Writes to FD, which stays the caller's. NAME is for messages, and may end in ".gz". */
struct rp_writer *rp_writer_on(int fd, const char *name, enum rp_content content);

/*
 * Lets OUT compress on several threads, and write a regular file in the background. The output does
 * not change.
 */
void rp_writer_use_threads(struct rp_writer *out, int threads);

/* With HARDER, what is compressed from now on gets a quarter smaller and takes 5 times as long. */
void rp_writer_compress_harder(struct rp_writer *out, bool harder);

/*
 * Announces that at least BYTES more will be written; if OUT opened the file itself, an estimate
 * will do. Allocating the space in advance makes the writes faster.
 */
void rp_writer_expect(struct rp_writer *out, size_t bytes);

/*
 * Closes the writer. Only a complete result gets the end line and its final file name; an
 * incomplete one is kept as PATH.partial; a failed one is removed. Returns false if any write
 * failed.
 */
bool rp_writer_close(struct rp_writer *out, enum rp_outcome outcome);

/*
 * These return false once a write has failed; the error is reported once and closing reports it
 * too, so checking is only needed to stop early. A closed pipe ends the program by SIGPIPE.
 */
bool rp_write(struct rp_writer *out, const struct rp_record *rec);
bool rp_write_fields(struct rp_writer *out, const struct rp_fields *fields);
bool rp_write_text(struct rp_writer *out, struct rp_str text);
bool rp_write_buf(struct rp_writer *out, struct rp_buf *text); /* and empties it */
bool rp_printf(struct rp_writer *out, const char *format, ...) RP_PRINTF(2);

/* Writes FIELDS with ID as their id, and with RANKS in it unless that is NULL. */
bool rp_write_for(struct rp_writer *out, struct rp_id id, const struct rp_rankset *ranks,
                  struct rp_fields fields);

/* rp_write_text, as a callback whose context is the writer. */
void rp_writer_sink(void *out, struct rp_str text);

/* Writes out what is buffered. */
bool rp_writer_flush(struct rp_writer *out);

#endif
