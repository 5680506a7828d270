/* The lines of a text, each with the rank that a launcher's prefix gives it. */
#ifndef IMPORT_LAUNCHER_PREFIX_H
#define IMPORT_LAUNCHER_PREFIX_H

#include "import/import.h"

struct rp_rank_line {
	struct rp_str text; /* without prefixes, colour codes and line end */
	int32_t rank;       /* or -1 */
	bool is_stderr;     /* only Open MPI's tags tell */
	struct rp_place place;

	/* The text including the last "N: " or "[N] ", in case that is not a prefix; or empty. */
	struct rp_str numbered_text;
	int32_t numbered_rank;
};

/*
 * Calls TAKE for each line, until that returns false. Knows the prefixes of Open MPI, which may
 * also stand in mid-line, of Slurm, Hydra, Flux, PALS, PyTorch and padb, and before those the
 * prefixes of ctest and of CI systems.
 */
bool rp_read_rank_lines(struct rp_import *import,
                        bool (*take)(void *context, const struct rp_rank_line *line),
                        void *context);

#endif
