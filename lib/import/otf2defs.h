/* An OTF2 archive, opened, and what its global definitions say. */
#ifndef IMPORT_OTF2DEFS_H
#define IMPORT_OTF2DEFS_H

#include "base/alloc.h"
#include "import/import.h"
#include "import/tempdir.h"

#ifdef RP_HAVE_OTF2
#include <otf2/otf2.h>
#endif

#if defined(OTF2_VERSION_MAJOR) && OTF2_VERSION_MAJOR >= 3
#define RP_READS_OTF2

struct rp_otf2_region {
	struct rp_str frame; /* equal frames are one pointer */
	bool is_mpi;
	bool is_declared_mpi; /* by its paradigm, not only by its name */

	uint32_t name, file, line;
	bool is_function;
};

struct rp_otf2_group {
	const uint64_t *members; /* indices into the MPI locations, which are world ranks */
	uint32_t count;
	bool is_self, has_world_ranks;
};

struct rp_otf2_comm {
	uint32_t name, groups[2]; /* the second of an intercommunicator */
	bool is_inter;
};

/* A thread or a GPU stream. */
struct rp_otf2_location {
	uint64_t ref, claimed_events;
	int32_t rank;
	bool is_main, is_gpu;
	uint32_t group;
	struct rp_str host; /* may be empty */
};

/* The tables go by reference numbers, which may be sparse. */
struct rp_otf2 {
	OTF2_Reader *reader;
	char *anchor, *stem; /* the stem is the path of the directory of events */
	uint64_t ticks_a_second, first_tick;
	struct rp_table *regions, *groups, *comms;
	RP_ARRAY(struct rp_otf2_location) locations; /* by rank, the main thread first */
	uint32_t world_size;                         /* 0 without MPI */
	struct rp_buf first_error;                   /* the library's first error */

	struct rp_table *strings, *frames, *processes, *nodes;
	const uint64_t *world;
	struct rp_arena arena;
	struct rp_tempdir links; /* where the parts have the names that the library wants */
};

/* Close it even after failure. */
bool rp_otf2_open(struct rp_otf2 *archive, struct rp_import *import);
void rp_otf2_close(struct rp_otf2 *archive);

/* The first step of opening: sets the anchor, the stem and any links. */
bool rp_otf2_find_files(struct rp_otf2 *archive, struct rp_import *import);

/* Reports that reading WHAT failed, with the library's error. Returns false. */
bool rp_otf2_fail(struct rp_otf2 *archive, const char *what);

enum rp_otf2_part { RP_OTF2_ABSENT, RP_OTF2_CUT, RP_OTF2_WHOLE };

/* The library does not notice a truncated file, so this checks the file's last two bytes. */
enum rp_otf2_part rp_otf2_check_part(const struct rp_otf2 *archive, const char *path);

/* Raw text; empty if it is not defined. */
struct rp_str rp_otf2_string(const struct rp_otf2 *archive, uint32_t ref);

#endif
#endif
