/* Finds the programs and libraries of a core file, and checks that they are the ones that ran. */
#ifndef CORE_BINARIES_H
#define CORE_BINARIES_H

#include "core/core_file.h"
#include "import/import.h"
#include "python/python.h"
#include "symbol/code_map.h"

/* Keeps the files that it has looked at, for the next core. */
struct rp_binaries;

struct rp_binaries *rp_binaries_create(void);
void rp_binaries_destroy(struct rp_binaries *self);

/*
 * Fills CODE, and the contents of the mappings, for the core at PATH. A file that is missing or is
 * not surely the same is never opened for its symbols.
 */
void rp_binaries_find(struct rp_binaries *self, struct rp_core *core, const char *path,
                      struct rp_code_map *code);

/* These are for the core that was given last. */

/* Warns, once for each core, if the file with the code at ADDRESS is not surely the one that ran.
 */
void rp_binaries_explain(struct rp_binaries *self, const struct rp_core *core, uint64_t address,
                         struct rp_import *import);

/* The interpreter, or NULL. */
struct rp_python *rp_binaries_open_python(const struct rp_binaries *self, struct rp_core *core);

#endif
