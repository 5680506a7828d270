/* A run's directory has rank-N.rp or rank-N.rp.gz, and while the rank runs a link rank-N.map. */
#ifndef SHM_RUNDIR_H
#define SHM_RUNDIR_H

#include <stdbool.h>
#include <stdint.h>

#define RP_USUAL_RUN "rankpipe-run"

/* How a mapping's file is named in /dev/shm or TMPDIR. */
#define RP_MAP_PREFIX "rankpipe-"

/* The name of a rank's file; the caller frees it. */
char *rp_run_file(const char *directory, int32_t rank, const char *suffix);

/* Removes the files of one rank, and any mapping that it left. */
void rp_run_remove(const char *directory, int32_t rank);

/* Does that for all ranks from SIZE on. It lists the directory, so only one rank should call it. */
void rp_run_remove_from(const char *directory, int32_t size);

/* Also makes its parents. Sets errno. */
bool rp_run_make_directory(const char *directory);

/* Replaces an earlier job's files of RANK by an empty one. Returns its descriptor, or -1 and errno.
 */
int rp_run_create(const char *directory, int32_t rank, const char *suffix);

#endif
