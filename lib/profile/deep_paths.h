/* Shortens the paths of deep recursion, whose reports would grow as the square of their depth. */
#ifndef PROFILE_DEEP_PATHS_H
#define PROFILE_DEEP_PATHS_H

#include <rankpipe/path.h>
#include <rankpipe/tree.h>

#include "profile/cost_table.h"

enum { RP_DEEPEST_REPORTED = 256 };

/*
 * For each of the CELLS whose path is too deep, adds a path to TREE that keeps the frames at both
 * ends. Returns an array that maps old nodes to new ones, or NULL if no path is too deep.
 */
uint32_t *rp_shorten_deep_paths(struct rp_tree *tree, const rp_cells *cells);

/* The same for the text of one PATH. Returns false, and leaves it alone, if it is not too deep. */
bool rp_shorten_deep_path(struct rp_buf *path);

#endif
