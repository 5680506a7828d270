#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "gather/merge_streams.h"
#include "gather/spool.h"

enum { MERGE_MEMORY = 16 << 20, LEAST_READ = 2 << 10 };

/* What is left of one input. */
struct extent {
	struct rp_spool *spool;
	int32_t input;
	off_t at, end;
};

struct rp_spool {
	int fd, error;
	RP_ARRAY(struct extent) extents;
	off_t size;
};

struct rp_spool *
rp_spool_create(void)
{
	struct rp_spool *spool = rp_alloc(1, sizeof(*spool));

	spool->fd = rp_scratch_file();
	return spool;
}

void
rp_spool_destroy(struct rp_spool *spool)
{
	if (spool->fd >= 0)
		close(spool->fd);
	free(spool->extents.v);
	free(spool);
}

static void
keep(void *context, struct rp_buf *parcel)
{
	struct rp_spool *spool = context;
	struct rp_segment segment;

	for (struct rp_str rest = rp_buf_str(parcel);
	     !spool->error && rp_chunk_next(&rest, &segment);) {
		if (!rp_write_all(spool->fd, segment.lines)) {
			spool->error = errno;
			break;
		}
		if (!spool->extents.n ||
		    spool->extents.v[spool->extents.n - 1].input != segment.input)
			*RP_PUSH(spool->extents) =
			    (struct extent){spool, segment.input, spool->size, 0};
		spool->size += (off_t)segment.lines.n;
		spool->extents.v[spool->extents.n - 1].end = spool->size;
	}
	parcel->n = 0;
}

struct rp_sink
rp_spool_sink(struct rp_spool *spool)
{
	return (struct rp_sink){keep, spool};
}

static bool
read_back(void *context, struct rp_buf *parcel)
{
	struct extent *extent = context;
	struct rp_spool *spool = extent->spool;
	size_t size = RP_MIN(RP_MAX(MERGE_MEMORY / spool->extents.n, LEAST_READ), RP_FULL_CHUNK);
	size_t start = (parcel->n = 0, rp_segment_begin(parcel));
	const char *newline = NULL;

	for (; !newline && extent->at < extent->end; size *= 2) {
		size_t wanted = RP_MIN(size, (size_t)(extent->end - extent->at));
		ssize_t n = pread(spool->fd, rp_buf_room(parcel, wanted), wanted, extent->at);

		if (n != (ssize_t)wanted) {
			spool->error = n < 0 ? errno : EIO;
			return false;
		}
		newline = memrchr(parcel->p + start, '\n', wanted);
	}
	if (!newline)
		return false;
	parcel->n = (size_t)(newline + 1 - parcel->p);
	extent->at += (off_t)(parcel->n - start);
	rp_segment_end(parcel, start, extent->input);
	return true;
}

bool
rp_spool_merge(struct rp_spool *spool, int order, struct rp_sink sink)
{
	struct rp_stream *streams = rp_alloc(spool->extents.n, sizeof(*streams));
	struct rp_join *join;

	for (size_t i = 0; i < spool->extents.n; i++)
		streams[i] = (struct rp_stream){read_back, &spool->extents.v[i]};
	join = rp_join_create(streams, spool->extents.n, order);
	rp_join_run(join, sink);
	rp_join_destroy(join);
	free(streams);
	if (spool->error && spool->fd >= 0)
		rp_error("temporary file in %s: %s (set TMPDIR)", rp_scratch_directory(),
		         strerror(spool->error));
	return !spool->error;
}
