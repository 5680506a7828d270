/* One thread's .hpcrun file, version 4: big-endian, without alignment and without names. */
#ifndef IMPORT_HPCRUN_FILE_H
#define IMPORT_HPCRUN_FILE_H

#include "import/hpctoolkit_meta.h"
#include "symbol/sites.h"

/* Reads numbers from the front of a stretch of a file. Past its end it gives zeros. */
struct rp_hpc_cursor {
	struct rp_str rest;
	bool overran;
};

uint64_t rp_hpc_take(struct rp_hpc_cursor *cursor, size_t width);

/* What the threads of a measurement share. */
struct rp_hpc_modules {
	const char *directory;
	struct rp_sites *sites;
	struct rp_table *files; /* by path: struct rp_hpc_module */
};

struct rp_hpc_module {
	bool looked_for, exists, is_newer; /* than a measurement that has code in it */
	bool unnamed;                      /* a frame in it could not be looked up */
	time_t changed;
};

struct rp_hpc_value {
	uint32_t context, metric;
	long double amount; /* in the metric's final unit */
};

struct rp_hpc_file {
	const char *path;
	struct rp_id id;
	bool was_traced;
	struct rp_tree *paths;
	RP_ARRAY(struct rp_hpc_metric) metrics; /* the scale of a derived one is 0 */
	RP_ARRAY(struct rp_hpc_value) values;

	struct rp_str bytes;
	time_t written;
	struct rp_hpc_modules *shared;
	struct rp_table *modules, *contexts;
	struct rp_buf frames;
};

/* Whether BYTES start like a profile of the known version. If not, prints an error. */
bool rp_hpc_check_version(const char *path, struct rp_str bytes);

/* Whether BYTES end like a profile. They do not if the program was killed. */
bool rp_hpc_is_finished(struct rp_str bytes);

/* Opens BYTES that passed both checks. Close the file even after failure. */
bool rp_hpc_file_open(struct rp_hpc_file *file, const char *path, struct rp_str bytes,
                      struct rp_hpc_modules *shared);
void rp_hpc_file_close(struct rp_hpc_file *file);

/* The node in `paths` of a sample in the context ID: the root if idle, RP_NO_NODE if unknown. */
uint32_t rp_hpc_file_node(struct rp_hpc_file *file, uint32_t id);

#endif
