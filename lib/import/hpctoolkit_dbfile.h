/* One file of an HPCToolkit database, version 4: little-endian, with file offsets as pointers. */
#ifndef IMPORT_HPCTOOLKIT_DBFILE_H
#define IMPORT_HPCTOOLKIT_DBFILE_H

#include <stdint.h>

#include <rankpipe/buf.h>

/* The first fault is reported with its offset and sets `damaged`; reads then give zeros. */
struct rp_hpcdb {
	char *path;
	const char *bytes;
	uint64_t size;
	bool damaged;
};

struct rp_hpcdb_array {
	uint64_t start, count, stride;
};

/* Opens NAME in DIRECTORY, checking its TAG, version and FOOTER. Close it even after failure. */
bool rp_hpcdb_open(struct rp_hpcdb *db, const char *directory, const char *name, const char *tag,
                   const char *footer);
void rp_hpcdb_close(struct rp_hpcdb *db);

/* If the database is older than meta.db, prints an error with its version and returns false. */
bool rp_hpcdb_is_current(const char *directory);

/* Reports damage at an offset. Returns false. */
bool rp_hpcdb_damage(struct rp_hpcdb *db, uint64_t at, const char *format, ...) RP_PRINTF(3);

/* The unsigned number of WIDTH bytes at AT. */
uint64_t rp_hpcdb_number(struct rp_hpcdb *db, uint64_t at, size_t width);

/* The string that the pointer at AT points to; empty if that is 0. */
struct rp_str rp_hpcdb_string(struct rp_hpcdb *db, uint64_t at);

/* Where the section with this index starts. */
uint64_t rp_hpcdb_section(struct rp_hpcdb *db, int index);

/* The array that the pointer at AT points to; empty if it does not fit or STRIDE < LEAST. */
struct rp_hpcdb_array rp_hpcdb_array(struct rp_hpcdb *db, uint64_t at, uint64_t count,
                                     uint64_t stride, uint64_t least);

/* The usual section header: a pointer, a 32-bit count and an 8-bit element size. */
struct rp_hpcdb_array rp_hpcdb_section_array(struct rp_hpcdb *db, int index, uint64_t least);

static inline uint64_t
rp_hpcdb_element(struct rp_hpcdb_array array, uint64_t index)
{
	return array.start + index * array.stride;
}

#endif
