/*
 * Marks regions of a C or C++ program for trace-run(1):
 *
 *	rp_region_begin("solve");
 *	...
 *	rp_region_end();
 *
 * Regions nest, within each thread. The name is copied. There is nothing to link: without the
 * probe, each call is one test of a pointer.
 */
#ifndef RANKPIPE_REGION_H
#define RANKPIPE_REGION_H

#ifdef __cplusplus
extern "C" {
#endif

void rp_probe_region_begin(const char *name) __attribute__((weak, visibility("default")));
void rp_probe_region_end(void) __attribute__((weak, visibility("default")));

/* In code that is not position-independent, the linker would otherwise resolve these to NULL. */
#if defined(__x86_64__) && !defined(__PIC__)
#define RP_PROBE_ADDRESS(to, name)                                                                 \
	__asm__(".weak " #name "\n\tmovq " #name "@GOTPCREL(%%rip), %0" : "=r"(to))
#else
#define RP_PROBE_ADDRESS(to, name) ((to) = (name))
#endif

static __inline__ void
rp_region_begin(const char *name)
{
	void (*begin)(const char *);

	RP_PROBE_ADDRESS(begin, rp_probe_region_begin);
	if (begin)
		begin(name);
}

static __inline__ void
rp_region_end(void)
{
	void (*end)(void);

	RP_PROBE_ADDRESS(end, rp_probe_region_end);
	if (end)
		end();
}

#ifdef __cplusplus
}
#endif

#endif
