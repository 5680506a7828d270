/* Becomes the mapping's owner at the program's first call, and notes the program's end. */
#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/procfs.h"
#include "probe/fatal.h"
#include "probe/standalone.h"
#include "probe/thread_log.h"
#include "shm/ticks.h"

static struct rp_mapping *mapping;
static atomic_bool decided;
static bool may_stand_alone, stands_alone;
static int64_t loaded;

__attribute__((constructor)) static void
on_load(void)
{
	loaded = rp_now();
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
		rp_logs_inherit(end);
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
	rp_log_forget();
}

bool
rp_probe_attach(void)
{
	int saved = errno;

	if (decided)
		return rp_probe_map != NULL;
	rp_probe_lock();
	if (!decided && (mapping = rp_probe_open_mapping(may_stand_alone)) && claim(mapping->map)) {
		rp_probe_base = (char *)mapping->map;
		rp_probe_map = mapping->map;
		take_over(mapping->map);
		pthread_atfork(NULL, NULL, after_fork);
		if ((stands_alone = !getenv(RP_MAP_VARIABLE)))
			rp_standalone_begin(mapping);
		else
			rp_fatal_watch();
	}
	decided = true;
	rp_probe_unlock();
	errno = saved;
	return rp_probe_map != NULL;
}

void
rp_probe_allow_standalone(void)
{
	may_stand_alone = true;
	decided = mapping != NULL;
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
	if (!rp_probe_map || !stands_alone)
		return;
	note_end(rp_probe_map);
	rp_probe_map = NULL;
	rp_probe_lock();
	rp_standalone_end(mapping);
	rp_probe_unlock();
}

__attribute__((destructor)) static void
on_exit_normally(void)
{
	rp_probe_end_standalone();
	if (rp_probe_map)
		note_end(rp_probe_map);
}
