/* Maps the code addresses of one process to the shared address space of symbols.h. */
#ifndef SYMBOL_CODE_MAP_H
#define SYMBOL_CODE_MAP_H

#include <sys/types.h>

#include "base/alloc.h"
#include "symbol/symbols.h"

struct rp_code_range {
	uint64_t start, end;
	uint64_t file_start;     /* where the module's first byte is in the process */
	struct rp_module module; /* without a path for code that the program made itself */
	uint64_t place;          /* the module's, once it has been needed */

	/* For callers that check whether a module has been replaced. */
	uint64_t fingerprint;
	int64_t checked_at;
};

/* Zeroed, it is empty. */
struct rp_code_map {
	RP_ARRAY(struct rp_code_range) ranges; /* ascending */
	struct rp_arena arena;

	struct rp_str current; /* the identity of the file that is being added */
	uint64_t current_start;
	bool current_has_code;
};

void rp_code_map_clear(struct rp_code_map *map);

/* A piece of a process's memory, as a line of /proc/PID/maps or a core file describes it. */
struct rp_memory_range {
	uint64_t start, end, offset;
	bool executable;
	struct rp_module module;
};

/* Takes all pieces of each file, those without code too, in ascending order. Copies the text. */
void rp_code_map_add(struct rp_code_map *map, struct rp_memory_range range);

/* Replaces the contents with those of a live process, read through any of its threads. */
bool rp_code_map_read(struct rp_code_map *map, pid_t tid);

/* NULL if ADDRESS is in no code. */
struct rp_code_range *rp_code_map_find(const struct rp_code_map *map, uint64_t address);

/* ADDRESS in the space of SYMBOLS; as it is if no module has it. */
uint64_t rp_code_map_translate(struct rp_code_map *map, struct rp_symbols *symbols,
                               uint64_t address);

#endif
