/* An OpenMP program whose workers have nothing to do for half of the run. */
#include "burn.h"

static __attribute__((noinline)) void
serial_part(void)
{
	burn(0.03);
}

static __attribute__((noinline)) void
parallel_part(void)
{
#pragma omp parallel num_threads(3)
	burn(0.03);
}

int
main(void)
{
	for (int i = 0; i < 3; i++) {
		parallel_part();
		serial_part();
	}
	return 0;
}
