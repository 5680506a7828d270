/* Telling this job's files in a run's directory from an earlier job's, when only some ranks write.
 */
#ifndef RUN_REMOVE_OLD_FILES_H
#define RUN_REMOVE_OLD_FILES_H

#include <stdint.h>

/* A comment line that is equal for all ranks of this job, and no other; or NULL. The caller frees
 * it. */
char *rp_job_tag(void);

/*
 * Removes other jobs' files on both sides of RANK, as far as the next that has TAG. All ranks that
 * write must have begun their file.
 */
void rp_remove_stale(const char *directory, int32_t rank, int32_t size, const char *tag);

#endif
