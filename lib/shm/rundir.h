/* A run's directory: rank-N.rp or rank-N.rp.gz, and while the rank runs, a link rank-N.map
 * and perhaps a mark rank-N.hung. */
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

/*
 * Makes the directory, removes what earlier jobs left of RANK and of ranks from SIZE on, and
 * creates the rank's file. SIZE may be 0 for unknown. Returns its descriptor, or -1 and errno.
 */
int rp_run_create(const char *directory, int32_t rank, int32_t size, const char *suffix);

#endif
