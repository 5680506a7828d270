/* Owning the mapping, and handing out its memory. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/procfs.h"
#include "probe/fatal.h"
#include "probe/spans.h"
#include "probe/standalone.h"
#include "shm/ticks.h"

enum { ALIGNMENT = 64, LARGEST_STEP = 4 << 20, KEPT_FOR_STATE = 24 << 10 };

struct rp_map *rp_probe_map;
char *rp_probe_base;

static struct rp_mapping mapping;
static char *path; /* NULL for a mapping of our own */
static atomic_bool decided;
static bool standalone;
static int64_t loaded;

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

__attribute__((constructor)) static void
on_load(void)
{
	loaded = rp_now();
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

rp_ref
rp_probe_take(enum rp_map_part part, size_t size)
{
	rp_ref ref;

	rp_probe_lock();
	ref = rp_probe_alloc_for(part, size);
	rp_probe_unlock();
	return ref;
}

void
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

static bool
open_mapping(void)
{
	const char *name = getenv(RP_MAP_VARIABLE);
	int fd = name ? open_ours(name) : -1;
	bool ok = fd >= 0 && rp_mapping_open(&mapping, fd, true) && (path = strdup(name));

	if (fd >= 0)
		close(fd);
	return name ? ok : standalone && rp_mapping_create(&mapping, -1);
}

/* An owner with our own pid is the program that we replaced by exec. */
static bool
claim(struct rp_map *map)
{
	int32_t owner = map->owner;

	if (owner && owner != getpid() && !map->ended && rp_process_lives(owner))
		return false;
	return atomic_compare_exchange_strong(&map->owner, &owner, getpid());
}

static void
take_over(struct rp_map *map)
{
	uint64_t now = rp_ticks(map->clock.cycles), end = map->ended ? map->ended : now;
	struct rp_map_clock clock = map->clock;
	char exe[PATH_MAX] = {0};

	if (map->started) {
		map->earlier +=
		    (map->leaving_out_since ? map->leaving_out_since : end) - map->started;
		rp_spans_inherit(end);
	}
	/* The program's time counts from when it was loaded, before we knew which counter to read.
	 */
	rp_ticks_calibrate(&clock);
	map->started =
	    now - (uint64_t)(((__uint128_t)(rp_now() - loaded) << 32) / RP_MAX(clock.scale, 1));
	map->started = RP_MAX(map->started, map->clock.origin);
	map->ended = map->leaving_out_since = map->start_up = 0;
	map->finalized = false;
	map->comms = map->ops = map->typed = 0;
	map->miscounted = false;
	if (readlink("/proc/self/exe", exe, sizeof(exe) - 1) > 0)
		map->exe = rp_probe_copy(exe);
}

/* A forked child shares the mapping, and must leave it alone. */
static void
after_fork(void)
{
	rp_probe_map = NULL;
	rp_spans_forget();
}

bool
rp_probe_attach(void)
{
	int saved = errno;

	if (decided)
		return rp_probe_map != NULL;
	rp_probe_lock();
	if (!decided && open_mapping() && claim(mapping.map)) {
		rp_probe_base = (char *)mapping.map;
		rp_probe_map = mapping.map;
		take_over(mapping.map);
		pthread_atfork(NULL, NULL, after_fork);
		if (path)
			rp_fatal_watch();
		else
			rp_standalone_begin(&mapping);
	}
	decided = true;
	rp_probe_unlock();
	errno = saved;
	return rp_probe_map != NULL;
}

void
rp_probe_allow_standalone(void)
{
	standalone = true;
	decided = mapping.map != NULL;
}

static void
note_end(struct rp_map *map)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage) == 0)
		map->resident = RP_MAX(map->resident, (uint64_t)usage.ru_maxrss * 1024);
	map->ended = rp_ticks(map->clock.cycles);
}

void
rp_probe_end_standalone(void)
{
	if (!rp_probe_map || path)
		return;
	note_end(rp_probe_map);
	rp_probe_map = NULL;
	rp_probe_lock();
	rp_standalone_end(&mapping);
	rp_probe_unlock();
}

__attribute__((destructor)) static void
on_exit_normally(void)
{
	rp_probe_end_standalone();
	if (rp_probe_map)
		note_end(rp_probe_map);
}
