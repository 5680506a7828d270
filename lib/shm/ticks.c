/* Chooses the clock of the probe, and measures its rate. */
#include <stdlib.h>

#include "base/file.h"
#include "shm/ticks.h"

/* The kernel keeps time by the counter only if it is steady, and equal on all cores. */
static bool
cycles_are_safe(void)
{
#ifdef __x86_64__
	const char *wish = getenv("RANKPIPE_CLOCK");
	struct rp_buf source = {0};
	bool safe = !(wish && strcmp(wish, "system") == 0) &&
	            rp_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
	                         &source) &&
	            rp_str_is(rp_buf_str(&source), "tsc\n");

	rp_buf_free(&source);
	return safe;
#else
	return false;
#endif
}

/* Reads both clocks at one moment: the tightest of a few tries, as any may be interrupted. */
static uint64_t
read_both(bool cycles, int64_t *ns)
{
	uint64_t tightest = UINT64_MAX, ticks = 0;

	for (int i = 0; i < 5; i++) {
		uint64_t before = rp_ticks(cycles);
		int64_t now = rp_now();
		uint64_t gap = rp_ticks(cycles) - before;

		if (i == 0 || gap < tightest) {
			tightest = gap;
			ticks = before + gap / 2;
			*ns = now;
		}
	}
	return ticks;
}

/* How far the epoch's clock is ahead of the steady one. Being interrupted only makes it seem less.
 */
static int64_t
epoch_lead(void)
{
	int64_t most = INT64_MIN;

	for (int i = 0; i < 5; i++) {
		int64_t real = rp_clock(CLOCK_REALTIME), lead = real - rp_now();

		most = lead > most ? lead : most;
	}
	return most;
}

void
rp_ticks_start(struct rp_map_clock *clock)
{
	clock->cycles = cycles_are_safe();
	clock->scale = UINT64_C(1) << 32;
	clock->origin = read_both(clock->cycles, &clock->origin_monotonic);
	clock->origin_ns = clock->origin_monotonic + epoch_lead();
	rp_ticks_calibrate(clock);
}

void
rp_ticks_calibrate(struct rp_map_clock *clock)
{
	int64_t now;
	uint64_t ticks = read_both(clock->cycles, &now);

	if (clock->cycles && ticks > clock->origin)
		clock->scale = (uint64_t)(((__uint128_t)(now - clock->origin_monotonic) << 32) /
		                          (ticks - clock->origin));
}

/* Each new line starts where the last has got to, and is to meet the steady clock at twice the age.
 */
void
rp_ticks_steer(struct rp_map *map)
{
	const struct rp_map_clock *clock = &map->clock;
	uint32_t count = map->line_count;
	int64_t now, reached, goal;
	uint64_t ticks;

	if (!clock->cycles || count >= RP_MAP_LINES - 1 ||
	    (count &&
	     rp_ticks(true) - clock->origin < 2 * (map->lines[count - 1].tick - clock->origin)))
		return;
	ticks = read_both(true, &now);
	reached = rp_ticks_since_origin(map, ticks);
	goal = 2 * (now - clock->origin_monotonic);
	if (ticks <= clock->origin || goal <= reached)
		return;
	map->lines[count] = (struct rp_map_line){
	    ticks, (uint64_t)(((__uint128_t)(goal - reached) << 32) / (ticks - clock->origin)),
	    reached};
	atomic_signal_fence(memory_order_release);
	map->line_count = count + 1;
}
