/* On long call paths, ISA-L's deflate is five times as fast as libdeflate's, and as good. */
#include "run/quick_gzip.h"

#ifdef RP_HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include "base/alloc.h"
#include "io/gzip.h"

static size_t
deflate_by_isal(struct rp_str text, char *to, size_t room, enum rp_gzip_level level)
{
	struct isal_zstream *stream;
	size_t size;

	if (level != RP_GZIP_FAST)
		return rp_codecs[0]->deflate(text, to, room, level);
	stream = rp_alloc(1, sizeof(*stream));
	isal_deflate_stateless_init(stream);
	stream->level = 1; /* It needs no further buffer. */
	stream->next_in = (uint8_t *)text.p;
	stream->avail_in = (uint32_t)text.n;
	stream->next_out = (uint8_t *)to;
	stream->avail_out = (uint32_t)room;
	stream->end_of_stream = 1;
	size = isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
	free(stream);
	return size;
}

static uint32_t
crc_by_isal(struct rp_str text)
{
	return crc32_gzip_refl(0, (const uint8_t *)text.p, text.n);
}

void
rp_use_quick_gzip(struct rp_writer *out)
{
	static const struct rp_codec isal = {.deflate = deflate_by_isal, .crc = crc_by_isal};

	rp_writer_use_codec(out, &isal);
}
#else
void
rp_use_quick_gzip(struct rp_writer *out)
{
	(void)out;
}
#endif
