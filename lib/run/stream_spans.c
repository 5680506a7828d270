/* Moves spans from the probe's rings to the rank's file, at the pace at which they come. */
#include "run/stream_spans.h"
#include "base/alloc.h"
#include "sample/sampler.h"

#define BUSY_PAUSE (RP_MILLISECOND / 2)
#define LONGEST_PAUSE (10 * RP_MILLISECOND)

/* Each flush ends a block of gzip, and short blocks compress badly. */
#define GZIP_FLUSH_EVERY (2 * RP_SECOND)

/* With spans this far apart, compressing harder takes at most a fifth of a core. */
#define SPARSE_SPANS (RP_MILLISECOND / 40)

static int64_t
time_since_flush(const struct rp_recorder *self)
{
	return rp_now() - RP_MAX(self->stream.flushed_at, self->map->clock.origin_monotonic);
}

/* The spans that are about to be written count too, lest a sudden burst be compressed slowly. */
static void
choose_compression(struct rp_recorder *self)
{
	uint64_t spans = self->stream.spans + rp_shm_decoder_backlog(self->decoder);

	rp_writer_compress_harder(self->out,
	                          spans < (uint64_t)(time_since_flush(self) / SPARSE_SPANS));
}

/* Room in the rings is given back only once their spans are with the kernel. */
static void
flush_if_due(struct rp_recorder *self)
{
	struct rp_run_stream *stream = &self->stream;
	if (self->options->gzip && time_since_flush(self) < GZIP_FLUSH_EVERY &&
	    !rp_shm_decoder_needs_release(self->decoder))
		return;
	rp_writer_flush(self->out);
	rp_shm_decoder_release(self->decoder);
	stream->spans = 0;
	stream->flushed_at = rp_now();
}

int64_t
rp_stream_spans(struct rp_recorder *self, int64_t pause)
{
	uint64_t spans = 0, ring = rp_map_ring_events(self->map);
	bool has_samples = rp_sampler_write(self->sampler, self->out);

	choose_compression(self);
	if (rp_now() - self->map->clock.origin_monotonic >= RP_CALIBRATION)
		spans = rp_shm_decoder_spans(self->decoder);
	self->stream.has_begun |= has_samples || spans;
	self->stream.spans += spans;
	flush_if_due(self);
	if (spans > ring / 16)
		return spans >= ring / 4 ? 0 : BUSY_PAUSE;
	return RP_MIN(2 * pause + BUSY_PAUSE, LONGEST_PAUSE);
}
