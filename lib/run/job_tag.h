/* The comment at the top of a rank's file that says which job wrote it. */
#ifndef RUN_JOB_TAG_H
#define RUN_JOB_TAG_H

#include <stdint.h>

/* The line for this process's job, or NULL if its launcher names no job. The caller frees it. */
char *rp_job_tag(void);

/* The path of the file of RANK if it has TAG, or else NULL. The caller frees it. */
char *rp_file_of_job(const char *directory, int32_t rank, const char *tag);

/*
 * Removes the files without TAG on both sides of RANK, up to the nearest that has it. An earlier
 * job left them, for ranks that are not measured now. Call this only once all ranks have started.
 */
void rp_remove_stale(const char *directory, int32_t rank, int32_t size, const char *tag);

#endif
