/* A rate that was measured wrongly is corrected later, and times that were given out stay. */
#include "shm/ticks.h"
#include "check.h"

static struct rp_map map;

static int64_t
error_now(void)
{
	return rp_ticks_since_origin(&map, rp_ticks(map.clock.cycles)) -
	       (rp_now() - map.clock.origin_monotonic);
}

int
main(void)
{
	uint64_t earlier;
	int64_t given, age;

	rp_ticks_start(&map.clock);
	rp_sleep(5 * RP_MILLISECOND);
	rp_ticks_calibrate(&map.clock);
	if (map.clock.cycles)
		map.clock.scale += map.clock.scale / 1000;
	/* Left alone, it would be 100 microseconds off by then, and ever more. */
	do {
		given = rp_ticks_to_time(&map, earlier = rp_ticks(map.clock.cycles));
		rp_ticks_steer(&map);
		CHECK(rp_ticks_to_time(&map, earlier) == given);
		CHECK(rp_ticks_to_time(&map, rp_ticks(map.clock.cycles)) >= given);
		rp_sleep(RP_MILLISECOND);
		age = rp_now() - map.clock.origin_monotonic;
		CHECK(age < 60 * RP_SECOND);
	} while (age < 100 * RP_MILLISECOND || llabs(error_now()) > 5000);
	return 0;
}
