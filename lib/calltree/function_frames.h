/* Tells sampled functions from measured regions, kernels and MPI calls. See rankpipe(5). */
#ifndef CALLTREE_FUNCTION_FRAMES_H
#define CALLTREE_FUNCTION_FRAMES_H

#include <rankpipe/path.h>

/* The first frame of a path whose outer frames are not known. */
#define RP_UNKNOWN_CALLERS "<unknown callers>"

enum rp_frame_class {
	RP_FRAME_MEASURED, /* a region, a kernel or an MPI call */
	RP_FRAME_FUNCTION,
	RP_FRAME_SYSTEM,  /* a function of the C library or of a language's runtime */
	RP_FRAME_FILE_IO, /* this and the next are last frames: what their caller waited for */
	RP_FRAME_WAITING
};

/* Only in a sampled run does a frame without a type have to be a function. */
enum rp_frame_class rp_frame_class_of(struct rp_frame frame);

static inline bool
rp_frame_is_measured(struct rp_frame frame)
{
	return rp_frame_class_of(frame) == RP_FRAME_MEASURED;
}

/* The module of a function that has no symbol, and is named like libx.so+0x1f40; or nothing. */
static inline struct rp_str
rp_unnamed_function_module(struct rp_frame frame)
{
	struct rp_str module = rp_place_module(frame.name);

	return !frame.type.n && module.n < frame.name.n && frame.name.p[module.n] == '+'
	           ? module
	           : RP_STR("");
}

/*
 * In a sampled trace, a thread's path at the time of a SAMPLE, given its innermost open SPAN, which
 * is empty if none is open. The result is a slice of one of the two.
 */
struct rp_str rp_path_of_sample_in_span(struct rp_str sample, struct rp_str span);

#endif
