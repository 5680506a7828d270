/* Puts a sample under the region or kernel that it was taken in, in the profile or the trace. */
#ifndef SAMPLE_RECORDER_H
#define SAMPLE_RECORDER_H

#include "sample/stack_namer.h"
#include "shm/sampling.h"

struct rp_sample_recorder;

/* MAPPING and SITES must outlive it. AREA is the mapping's. */
struct rp_sample_recorder *rp_sample_recorder_create(const struct rp_mapping *mapping,
                                                     struct rp_map_samples *area,
                                                     struct rp_sites *sites);
void rp_sample_recorder_destroy(struct rp_sample_recorder *self);

/* Where a sample goes. A thread that stays blocked keeps its own. Zeroed, it is empty. */
struct rp_sample_place {
	rp_ref node;
	struct rp_buf path; /* from the node on; empty if the sample is to be left out */
	bool is_whole, is_loading, lacks_callers;
};

/* Fills PLACE for a SAMPLE of a thread that was in the probe's node at REF. */
void rp_sample_locate(struct rp_sample_recorder *self, struct rp_sample_place *place, rp_ref ref,
                      struct rp_sample_path sample);

/* Records NS at a PLACE that is not empty, for the thread with that NUMBER, from TIME of rp_now. */
void rp_sample_record(struct rp_sample_recorder *self, const struct rp_sample_place *place,
                      int32_t number, int64_t time, int64_t ns);

/* Leaves the names of the callers of the probe's new nodes in the mapping. */
void rp_sample_recorder_name_nodes(struct rp_sample_recorder *self);

/* Moves a trace's new sample records to LINES. Another thread may call this. */
void rp_sample_recorder_take(struct rp_sample_recorder *self, struct rp_buf *lines);

struct rp_sample_counts {
	uint64_t samples, broken, cut; /* all; without their outer frames; for lack of room */
};

struct rp_sample_counts rp_sample_recorder_counts(const struct rp_sample_recorder *self);
struct rp_shm_decoder *rp_sample_recorder_decoder(const struct rp_sample_recorder *self);
struct rp_sample_tree *rp_sample_recorder_tree(const struct rp_sample_recorder *self);

#endif
