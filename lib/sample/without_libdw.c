/* Takes the sampler's place in a build that cannot unwind stacks. */
#include <rankpipe/diag.h>

#include "sample/sampler.h"

#ifndef RP_HAVE_LIBDW
struct rp_sampler *
rp_sampler_create(struct rp_mapping *mapping, const char *path, struct rp_sites *sites, int rate)
{
	(void)mapping, (void)path, (void)sites, (void)rate;
	rp_warn("not sampling: built without libdw; install libdw-dev and build again");
	return NULL;
}

void
rp_sampler_start(struct rp_sampler *self)
{
	(void)self;
}

bool
rp_sampler_write(struct rp_sampler *self, struct rp_writer *out)
{
	(void)self, (void)out;
	return false;
}

void
rp_sampler_finish(struct rp_sampler *self, struct rp_writer *out)
{
	(void)self, (void)out;
}
#endif
