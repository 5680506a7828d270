/* Keeps each sorted input as a run in a temporary file, and reads the runs back as streams. */
#include "gather/spool.h"
#include "base/alloc.h"
#include "gather/merge_streams.h"
#include "sort/run_file.h"

enum { MERGE_MEMORY = 16 << 20, MIN_READ = 2 << 10 };

struct run {
	struct rp_spool *spool;
	int32_t input;
	uint64_t offset; /* how much has been read back */
};

struct rp_spool {
	struct rp_run_file *file;
	RP_ARRAY(struct run) runs;
};

struct rp_spool *
rp_spool_create(void)
{
	struct rp_spool *spool = rp_alloc(1, sizeof(*spool));

	spool->file = rp_run_file_create();
	return spool;
}

void
rp_spool_destroy(struct rp_spool *spool)
{
	rp_run_file_destroy(spool->file);
	free(spool->runs.v);
	free(spool);
}

static void
keep(void *context, struct rp_buf *chunk)
{
	struct rp_spool *spool = context;
	struct rp_segment segment;

	for (struct rp_str rest = rp_buf_str(chunk); rp_chunk_next(&rest, &segment);) {
		if (!spool->runs.n || spool->runs.v[spool->runs.n - 1].input != segment.input) {
			*RP_PUSH(spool->runs) = (struct run){spool, segment.input, 0};
			rp_run_file_start_run(spool->file);
		}
		rp_run_file_append(spool->file, segment.lines);
	}
	chunk->n = 0;
}

struct rp_sink
rp_spool_sink(struct rp_spool *spool)
{
	return (struct rp_sink){keep, spool};
}

static bool
read_back(void *context, struct rp_buf *chunk)
{
	struct run *run = context;
	struct rp_spool *spool = run->spool;
	size_t size = RP_MIN(RP_MAX(MERGE_MEMORY / spool->runs.n, MIN_READ), RP_FULL_CHUNK);
	size_t start = (chunk->n = 0, rp_segment_begin(chunk));
	const char *newline = NULL;

	for (; !newline; size *= 2) {
		if (!rp_run_file_read(spool->file, (size_t)(run - spool->runs.v),
		                      run->offset + chunk->n - start, size, chunk))
			return false;
		newline = memrchr(chunk->p + start, '\n', chunk->n - start);
	}
	chunk->n = (size_t)(newline + 1 - chunk->p);
	run->offset += chunk->n - start;
	rp_segment_end(chunk, start, run->input);
	return true;
}

bool
rp_spool_merge(struct rp_spool *spool, int order, struct rp_sink sink)
{
	struct rp_stream *streams = rp_alloc(spool->runs.n, sizeof(*streams));
	struct rp_stream_merge *merge;

	for (size_t i = 0; i < spool->runs.n; i++)
		streams[i] = (struct rp_stream){read_back, &spool->runs.v[i]};
	merge = rp_stream_merge_create(streams, spool->runs.n, order);
	rp_stream_merge_run(merge, sink);
	rp_stream_merge_destroy(merge);
	free(streams);
	return rp_run_file_check(spool->file, "temporary file");
}
