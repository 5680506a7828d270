/* The lines of a text, each with the rank that a launcher's prefix gives it. */
#ifndef IMPORT_LAUNCHER_PREFIX_H
#define IMPORT_LAUNCHER_PREFIX_H

#include "import/import.h"

struct rp_rank_line {
	struct rp_str text; /* without prefix, colour codes and line end */
	int32_t rank;       /* or -1 */
	struct rp_place place;
};

/*
 * Calls TAKE for each line, until that returns false. Knows the prefixes of mpirun --tag-output,
 * which may also stand in mid-line, of srun -l and mpiexec -l, and padb's "RANK:".
 */
bool rp_read_rank_lines(struct rp_import *import,
                        bool (*take)(void *context, const struct rp_rank_line *line),
                        void *context);

#endif
