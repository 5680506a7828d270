/* Classifies the frames of a path, and combines a sample's path with a span's. */
#include "calltree/function_frames.h"

enum rp_frame_class
rp_frame_class_of(struct rp_frame frame)
{
	if (!frame.type.n || rp_str_among(frame.type, "loop python pycall"))
		return RP_FRAME_FUNCTION;
	if (rp_str_among(frame.type, "lib pylib interp"))
		return RP_FRAME_SYSTEM;
	if (rp_str_is(frame.type, "io"))
		return RP_FRAME_FILE_IO;
	return rp_str_is(frame.type, "wait") ? RP_FRAME_WAITING : RP_FRAME_MEASURED;
}

struct rp_str
rp_path_of_sample_in_span(struct rp_str sample, struct rp_str span)
{
	struct rp_str rest, text;
	size_t length = span.n;

	if (span.n && (sample.n <= span.n || sample.p[span.n] != ';' ||
	               memcmp(sample.p, span.p, span.n) != 0))
		return span;
	rest = rp_str_from(sample, span.n + (span.n > 0));
	while (rp_path_next(&rest, &text) && !rp_frame_is_measured(rp_frame_split(text)))
		length = (size_t)(text.p - sample.p) + text.n;
	return rp_str_head(sample, length);
}
