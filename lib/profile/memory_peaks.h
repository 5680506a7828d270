/*
 * High-water marks: for each memory space, the rank with the highest peak and its allocations then.
 */
#ifndef PROFILE_MEMORY_PEAKS_H
#define PROFILE_MEMORY_PEAKS_H

#include <rankpipe/record.h>

#include "base/alloc.h"

/* The space that stands for all of a process's resident memory. */
#define RP_PROCESS_SPACE "process"

/* A mark if its path is empty, or else an allocation that was live at its rank's mark. */
struct rp_peak {
	struct rp_str space, path;
	int32_t rank;
	int64_t bytes;
	int64_t min, sum, ranks; /* of a mark: over all the ranks that it stands for */
};

struct rp_space {
	struct rp_peak mark;
	RP_ARRAY(struct rp_peak) allocations; /* once ordered: the mark's, largest first */
};

struct rp_peaks;

struct rp_peaks *rp_peaks_create(void);
void rp_peaks_destroy(struct rp_peaks *peaks);

/* Reads a peak record, or rejects it. */
bool rp_peak_parse(struct rp_peak *peak, const struct rp_record *rec);
void rp_peaks_add(struct rp_peaks *peaks, const struct rp_peak *peak);

/* The spaces that have a mark, by name with Host first, NULL-terminated. The caller frees the
 * array. */
struct rp_space **rp_peaks_order(struct rp_peaks *peaks);

#endif
