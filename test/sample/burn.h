/* Uses a given amount of the thread's processor time, so that a busy machine gives as many samples.
 */
#include <time.h>

static inline __attribute__((always_inline)) void
burn(double seconds)
{
	struct timespec time;
	volatile double sum = 0;
	double start = 0, now;

	do {
		for (int i = 0; i < 200000; i++)
			sum += i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
		now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
		start = start ? start : now;
	} while (now - start < seconds);
}
