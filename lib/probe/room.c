/* Opens the mapping, and hands out its memory. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "probe/probe.h"
#include "shm/map.h"

enum { ALIGNMENT = 64, LARGEST_STEP = 4 << 20, KEPT_FOR_STATE = 24 << 10 };

struct rp_map *rp_probe_map;
char *rp_probe_base;

static struct rp_mapping mapping;
static char *path; /* NULL for a mapping of our own */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int cancellation; /* the state of the lock's holder, which is put back when it lets go */
static size_t taken[RP_MAP_PARTS];

void
rp_probe_lock(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(&lock);
	cancellation = state;
}

void
rp_probe_unlock(void)
{
	int state = cancellation;

	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(state, NULL);
}

/* Once the file has been removed, anyone may put a link or a file of theirs in its place. */
static int
open_ours(const char *name)
{
	int fd = open(name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	struct stat st;

	if (fd < 0 || (fstat(fd, &st) == 0 && st.st_uid == geteuid() && st.st_nlink == 1))
		return fd;
	close(fd);
	return -1;
}

static bool
grow(struct rp_map *map, size_t needed)
{
	size_t size =
	    RP_MIN(needed + RP_MIN(needed / 4, LARGEST_STEP), RP_MIN(map->limit, mapping.size));
	int saved = errno, fd = path && needed <= size ? open_ours(path) : -1;
	bool ok =
	    fd >= 0 && rp_mapping_leaves_room(fd, map->backed, size) && rp_mapping_back(fd, size);

	if (fd >= 0)
		close(fd);
	if (ok)
		map->backed = (uint32_t)size;
	errno = saved;
	return ok;
}

/* No part may take all the room, and the last of it is kept for MPI's state. */
static bool
is_allowed(const struct rp_map *map, enum rp_map_part part, size_t start, size_t size)
{
	size_t eighth = map->limit / 8;

	return taken[part] + size <= 5 * eighth &&
	       (part == RP_PART_COMMS || start + size <= 7 * eighth);
}

rp_ref
rp_probe_alloc_for(enum rp_map_part part, size_t size)
{
	struct rp_map *map = mapping.map;
	size_t start = ((size_t)map->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	size_t needed = start + size + (part == RP_PART_COMMS ? 0 : KEPT_FOR_STATE);

	if (!is_allowed(map, part, start, size) ||
	    (needed > map->backed && (map->dropped[part] || !grow(map, needed)))) {
		rp_probe_drop(part);
		return 0;
	}
	taken[part] += start + size - map->used;
	map->used = (uint32_t)(start + size);
	return (rp_ref)start;
}

RP_RARE rp_ref
rp_probe_take(enum rp_map_part part, size_t size)
{
	rp_ref ref;

	rp_probe_lock();
	ref = rp_probe_alloc_for(part, size);
	rp_probe_unlock();
	return ref;
}

RP_RARE void
rp_probe_drop(enum rp_map_part part)
{
	mapping.map->dropped[part] = true;
	if (part == RP_PART_PATHS)
		rp_probe_warning(RP_MAP_NO_ROOM);
}

rp_ref
rp_probe_copy(const char *text)
{
	rp_ref ref = rp_probe_alloc_for(RP_PART_COMMS, strlen(text) + 1);

	if (ref)
		memcpy(rp_probe_at(ref), text, strlen(text) + 1);
	return ref;
}

void
rp_probe_warning(enum rp_map_warning warning)
{
	if (mapping.map)
		mapping.map->warnings[warning] = 1;
}

struct rp_mapping *
rp_probe_open_mapping(bool or_create)
{
	const char *name = getenv(RP_MAP_VARIABLE);
	int fd = name ? open_ours(name) : -1;
	bool ok = fd >= 0 && rp_mapping_open(&mapping, fd, true) && (path = strdup(name));

	if (fd >= 0)
		close(fd);
	return (name ? ok : or_create && rp_mapping_create(&mapping, -1)) ? &mapping : NULL;
}
