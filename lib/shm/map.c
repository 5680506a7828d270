/* Makes and opens the file that the probe shares with trace-run. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/host.h"
#include "base/launcher.h"
#include "shm/map.h"
#include "shm/ticks.h"

enum { LIMIT = 256 << 20, SMALLEST_LIMIT = 256 << 10, LEFT_FREE = 1 << 30, SMALL = 512 << 10 };
enum { FEWEST_EVENTS = 1 << 10 };

/* Half of it stays free, or a gigabyte. A small mapping only has to be small beside what is free.
 */
bool
rp_mapping_leaves_room(int fd, size_t now, size_t size)
{
	struct statvfs fs;
	uint64_t available;

	if (fstatvfs(fd, &fs) != 0 || !fs.f_blocks)
		return true;
	available = (uint64_t)fs.f_bavail * fs.f_frsize;
	return (size <= SMALL && available >= 32 * size) ||
	       available >= size - now + RP_MIN((uint64_t)fs.f_blocks * fs.f_frsize / 2, LEFT_FREE);
}

/* A rank may have a third of the file system, and a thread's ring a sixty-fourth. */
static void
set_limits(const struct rp_mapping *mapping, int fd)
{
	struct rp_map *map = mapping->map;
	uint64_t total = UINT64_MAX;
	struct statvfs fs;

	if (fd >= 0 && fstatvfs(fd, &fs) == 0 && fs.f_blocks)
		total = (uint64_t)fs.f_blocks * fs.f_frsize;
	map->limit =
	    (uint32_t)RP_MIN(RP_MAX(RP_MIN(total / 3, LIMIT), SMALLEST_LIMIT), mapping->size);
	map->ring_events = RP_MAP_EVENTS;
	while (map->ring_events > FEWEST_EVENTS &&
	       map->ring_events * sizeof(struct rp_map_event) > total / 64)
		map->ring_events /= 2;
}

bool
rp_mapping_back(int fd, size_t size)
{
	struct rlimit limit;

	errno = getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur
	            ? EFBIG
	            : posix_fallocate(fd, 0, (off_t)size);
	return errno == 0;
}

/* Under a limit on address space, the program needs it more than we do. */
static bool
map_range(struct rp_mapping *mapping, int fd, bool writable)
{
	struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
	void *start;

	getrlimit(RLIMIT_AS, &limit);
	mapping->size = RP_MIN(RP_MAP_LARGEST, limit.rlim_cur / 16);
	start = mmap(NULL, mapping->size, PROT_READ | (writable ? PROT_WRITE : 0),
	             fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED, fd, 0);
	mapping->base = start == MAP_FAILED ? NULL : start;
	mapping->map = (struct rp_map *)mapping->base;
	mapping->old = false;
	if (mapping->map)
		madvise(start, mapping->size, MADV_DONTDUMP);
	return mapping->map != NULL;
}

static bool
has_header(struct rp_mapping *mapping, size_t file_size, bool writable)
{
	if (file_size < sizeof(struct rp_map))
		return false;
	if (memcmp(mapping->base, RP_MAP_MAGIC, sizeof(RP_MAP_MAGIC)) == 0)
		return true;
	if (writable || memcmp(mapping->base, RP_MAP_MAGIC_0_1, sizeof(RP_MAP_MAGIC_0_1)) != 0)
		return false;
	mapping->map = memcpy(rp_alloc(1, sizeof(struct rp_map)), mapping->base, RP_MAP_HEADER_0_1);
	mapping->old = true;
	return true;
}

bool
rp_mapping_open(struct rp_mapping *mapping, int fd, bool writable)
{
	struct stat st;

	*mapping = (struct rp_mapping){0};
	if (fstat(fd, &st) != 0 || !map_range(mapping, fd, writable))
		return false;
	if (has_header(mapping, (size_t)st.st_size, writable) &&
	    (mapping->map->backed <= st.st_size ||
	     (fstat(fd, &st) == 0 && mapping->map->backed <= st.st_size)))
		return true;
	rp_mapping_close(mapping);
	errno = EINVAL;
	return false;
}

void
rp_mapping_close(struct rp_mapping *mapping)
{
	if (mapping->base)
		munmap(mapping->base, mapping->size);
	if (mapping->old)
		free(mapping->map);
	*mapping = (struct rp_mapping){0};
}

bool
rp_mapping_create(struct rp_mapping *mapping, int fd)
{
	struct rp_buf environment = {0};
	struct rp_launch launch;
	struct rp_map *map;

	if ((fd >= 0 && !rp_mapping_back(fd, RP_MAP_FIRST_SIZE)) || !map_range(mapping, fd, true))
		return false;
	map = mapping->map;
	launch = rp_launch_own(&environment);
	map->rank = RP_MAX(launch.rank, 0);
	map->size = launch.rank < 0 ? 1 : launch.size;
	rp_buf_free(&environment);
	map->host_id = rp_host_id();
	snprintf(map->host, sizeof(map->host), "%s", rp_host_name());
	set_limits(mapping, fd);
	map->used = sizeof(*map);
	map->backed = fd < 0 ? (uint32_t)mapping->size : RP_MAP_FIRST_SIZE;
	rp_ticks_start(&map->clock);
	map->last_seen = map->clock.origin;
	memcpy(map->magic, RP_MAP_MAGIC, sizeof(RP_MAP_MAGIC));
	return true;
}
