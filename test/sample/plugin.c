/* A library with one exported function, ENTRY, that calls two private ones. */
#include "burn.h"

void ENTRY(void);

static __attribute__((noinline)) void
private_first(void)
{
	burn(0.08);
}

static __attribute__((noinline)) void
private_second(void)
{
	burn(0.07);
}

void
ENTRY(void)
{
	private_first();
	private_second();
	burn(0.06);
}
