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
keep(void *context, struct rp_buf *parcel)
{
	struct rp_spool *spool = context;
	struct rp_segment segment;

	for (struct rp_str rest = rp_buf_str(parcel); rp_chunk_next(&rest, &segment);) {
		if (!spool->runs.n || spool->runs.v[spool->runs.n - 1].input != segment.input) {
			*RP_PUSH(spool->runs) = (struct run){spool, segment.input, 0};
			rp_run_file_start_run(spool->file);
		}
		rp_run_file_append(spool->file, segment.lines);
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
	struct run *run = context;
	struct rp_spool *spool = run->spool;
	size_t size = RP_MIN(RP_MAX(MERGE_MEMORY / spool->runs.n, MIN_READ), RP_FULL_CHUNK);
	size_t start = (parcel->n = 0, rp_segment_begin(parcel));
	const char *newline = NULL;

	for (; !newline; size *= 2) {
		if (!rp_run_file_read(spool->file, (size_t)(run - spool->runs.v),
		                      run->offset + parcel->n - start, size, parcel))
			return false;
		newline = memrchr(parcel->p + start, '\n', parcel->n - start);
	}
	parcel->n = (size_t)(newline + 1 - parcel->p);
	run->offset += parcel->n - start;
	rp_segment_end(parcel, start, run->input);
	return true;
}

bool
rp_spool_merge(struct rp_spool *spool, int order, struct rp_sink sink)
{
	struct rp_stream *streams = rp_alloc(spool->runs.n, sizeof(*streams));
	struct rp_join *join;

	for (size_t i = 0; i < spool->runs.n; i++)
		streams[i] = (struct rp_stream){read_back, &spool->runs.v[i]};
	join = rp_join_create(streams, spool->runs.n, order);
	rp_join_run(join, sink);
	rp_join_destroy(join);
	free(streams);
	return rp_run_file_check(spool->file, "temporary file");
}
