/*
 * A stable external sort of fixed-size records, in bounded memory.
 *
 *	for (...)
 *		rp_extsort_add(sorter, &event, 1);
 *	rp_extsort_rewind(sorter);
 *	while ((next = rp_extsort_next(sorter)))
 *		...
 *	ok = rp_extsort_check(sorter, "cannot sort events");
 */
#ifndef SORT_EXTSORT_H
#define SORT_EXTSORT_H

#include "sort/run_file.h"

struct rp_extsort;

/*
 * Sorts records of FORMAT.header_size bytes; FORMAT.size must be NULL. It is fastest if few keys
 * are equal. What does not fit in about MEMORY bytes goes to TMPDIR.
 */
struct rp_extsort *rp_extsort_create(struct rp_run_format format, size_t memory);
void rp_extsort_destroy(struct rp_extsort *sorter);

/* Lets a thread sort and write what does not fit, while the caller adds more. Call it first. */
void rp_extsort_use_thread(struct rp_extsort *sorter);

/* Copies COUNT RECORDS. Not thread-safe. */
void rp_extsort_add(struct rp_extsort *sorter, const void *records, size_t count);

/* Starts a pass over the sorted records. May be repeated; nothing may be added afterwards. */
void rp_extsort_rewind(struct rp_extsort *sorter);

/* The next record, aligned and valid until the next call. NULL at the end or on failure. */
const void *rp_extsort_next(struct rp_extsort *sorter);

/* As rp_run_file_check. Call it after a pass, and while adding to notice a full disk early. */
bool rp_extsort_check(struct rp_extsort *sorter, const char *what);

#endif
