/* trace-run --sample: takes the stacks of a program's threads from outside, in a thread of ours. */
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include <rankpipe/writer.h>

#include "shm/map.h"
#include "symbol/sites.h"

enum { RP_USUAL_SAMPLE_RATE = 200, RP_HIGHEST_SAMPLE_RATE = 10000 };

/* All functions take NULL for a sampler, and then do nothing. */
struct rp_sampler;

/*
 * Before the program starts: takes room in the MAPPING, whose file is at PATH, and has the probe
 * keep call paths. Warns and returns NULL if it cannot. MAPPING and SITES must outlive the sampler.
 */
struct rp_sampler *rp_sampler_create(struct rp_mapping *mapping, const char *path,
                                     struct rp_sites *sites, int rate);

/* Once the mapping names the child. Its threads may be stopped for a moment, as wait(2) reports. */
void rp_sampler_start(struct rp_sampler *self);

/* With --trace, writes the samples taken since the last call. Returns whether there were any. */
bool rp_sampler_write(struct rp_sampler *self, struct rp_writer *out);

/* Stops, writes the rest, warns of what it could not do, and frees the sampler. */
void rp_sampler_finish(struct rp_sampler *self, struct rp_writer *out);

#endif
