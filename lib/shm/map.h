/* Making and opening a mapping. Failures set errno and say nothing. */
#ifndef SHM_MAP_H
#define SHM_MAP_H

#include <stddef.h>

#include "shm/layout.h"

struct rp_mapping {
	struct rp_map *map;
	char *base;  /* where references count from: the header itself, unless that is a copy */
	size_t size; /* of the address range; only map->backed bytes may be touched */
	bool old;    /* of release 0.1, so that MAP is a copy of its shorter header */
};

/* Maps the file FD, which must hold a mapping. One of release 0.1 can only be read. */
bool rp_mapping_open(struct rp_mapping *mapping, int fd, bool writable);
void rp_mapping_close(struct rp_mapping *mapping);

/* Makes a mapping in the empty file FD, or with FD -1 in private memory, for this rank and host. */
bool rp_mapping_create(struct rp_mapping *mapping, int fd);

/* Whether the file can grow from NOW to SIZE bytes and leave MPI its share of the file system. */
bool rp_mapping_leaves_room(int fd, size_t now, size_t size);

/* Gives the file SIZE bytes that are really there, so that touching them cannot raise a signal. */
bool rp_mapping_back(int fd, size_t size);

#endif
