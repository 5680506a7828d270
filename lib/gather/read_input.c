/* Checks the records of one input and packs them into chunks. */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "gather/merge_streams.h"
#include "gather/read_input.h"
#include "io/fastpath.h"
#include "io/reader_private.h"
#include "io/sniff.h"

enum { WORTH_SENDING = RP_FULL_CHUNK / 2 };

void
rp_input_reader_open(struct rp_input_reader *reader, int fd, const char *name, int cancel)
{
	reader->source = rp_source_adopt(fd, name);
	rp_source_tuning(reader->source)->cancel = cancel;
	reader->may_wait = rp_source_origin(reader->source) < 0;
	reader->is_framed = rp_str_starts(rp_peek_head(reader->source), RP_BEGIN_LINE);
}

bool
rp_input_reader_is_empty(struct rp_input_reader *reader)
{
	return !rp_peek_head(reader->source).n && !rp_source_error(reader->source);
}

bool
rp_input_reader_is_foreign(struct rp_input_reader *reader)
{
	return rp_peek_head(reader->source).n && !rp_reaches_records(rp_peek_head(reader->source));
}

static void
note_proc(struct rp_input_reader *reader, const struct rp_record *rec)
{
	int64_t size;

	if (rp_parse_int64(rp_attr(rec->attrs, "size"), &size) && size <= INT64_C(1) << 31)
		reader->subtree.counts.job_size = RP_MAX(reader->subtree.counts.job_size, size);
	if (rp_id_has_rank(rec->id))
		rp_id_add_ranks(rec->id, &reader->subtree.sets[RP_DESCRIBED]);
}

static bool
lacks_rank(const struct rp_input_reader *reader, const struct rp_record *rec)
{
	return reader->rank >= 0 && !rp_id_has_rank(rec->id);
}

/* The order is that of the record as it will be written. */
static bool
is_in_order(struct rp_input_reader *reader, const struct rp_record *rec)
{
	struct rp_record ranked = *rec;
	struct rp_id id;

	if (lacks_rank(reader, rec)) {
		id = *rec->id;
		id.part[RP_RANK].present = true;
		id.part[RP_RANK].logical = reader->rank;
		ranked.id = &id;
	}
	if (rp_order_holds(&reader->watch, &ranked, reader->order))
		return true;
	reader->disordered = true;
	return rp_error("--sorted only merges; --each 'trace-sort%s' sorts first",
	                reader->order == RP_BY_TIME ? " --by time" : "");
}

/*
 * Lines that stay as they are, and follow each other, are copied together. A chunk is kept to one
 * segment, which a merge passes on without a copy.
 */
static void
pack_block(void *context, int worker, struct rp_block *block)
{
	struct rp_input_reader *reader = context;
	bool is_tail = reader->holds_back_tail && block->status != RP_CHUNK_LINES;
	struct rp_buf *chunk = is_tail ? &reader->tail : &reader->chunk;
	size_t before = chunk->n;
	size_t start = before ? sizeof(struct rp_segment_head) : rp_segment_begin(chunk);
	struct rp_str run = RP_STR("");
	struct rp_record rec;

	(void)worker;
	while (rp_next(block, &rec)) {
		if (reader->strict && !rp_record_check(&rec))
			continue;
		if (reader->order != RP_BY_INPUT && !is_in_order(reader, &rec))
			break;
		if (rec.kind == RP_PROC && reader->notes_procs)
			note_proc(reader, &rec);
		if (rec.line.p != run.p + run.n || lacks_rank(reader, &rec)) {
			rp_buf_add(chunk, run);
			run = rp_str_head(rec.line, 0);
		}
		if (rec.mended || lacks_rank(reader, &rec))
			rp_record_format_ranked(chunk, &rec, reader->rank);
		else if (reader->order == RP_BY_INPUT)
			run.n += rec.line.n + rp_take_valid_lines(block).n;
		else
			run.n += rec.line.n;
	}
	rp_buf_add(chunk, run);
	rp_segment_end(chunk, start, reader->input);
	if (chunk->n == start)
		chunk->n = before;
}

static void
send_chunk(struct rp_input_reader *reader)
{
	if (reader->bytes_read)
		*reader->bytes_read += (int64_t)reader->chunk.n;
	if (reader->chunk.n)
		reader->sink.take(reader->sink.context, &reader->chunk);
}

static bool
end_block(void *context, int worker, struct rp_block *block)
{
	struct rp_input_reader *reader = context;

	(void)worker;
	(void)block;
	if (reader->may_wait || reader->chunk.n >= WORTH_SENDING)
		send_chunk(reader);
	return !reader->disordered && !reader->cancelled;
}

void
rp_input_reader_records(struct rp_input_reader *reader)
{
	struct rp_reader *in = rp_reader_on(&reader->intake, reader->source);

	reader->source = NULL;
	rp_read_blocks(in, &(struct rp_pass){pack_block, end_block, reader});
	rp_reader_close(in);
	send_chunk(reader);
	rp_subtree_status_add_skipped(&reader->subtree, &reader->intake);
}

void
rp_input_reader_bytes(struct rp_input_reader *reader)
{
	const char *name = rp_source_name(reader->source);
	enum rp_chunk_status status;
	struct rp_buf space = {0};
	struct rp_str text;

	do {
		status = rp_source_next(reader->source, &space, &text);
		rp_chunk_add(&reader->chunk, (struct rp_segment){reader->input, text});
		send_chunk(reader);
		rp_source_release(reader->source, text);
	} while ((status == RP_CHUNK_LINES || status == RP_CHUNK_TOO_LONG) && !reader->cancelled);
	if (status == RP_CHUNK_CUT)
		rp_intake_cut_short(&reader->intake, (struct rp_place){name, 0},
		                    "the gzip stream is cut short");
	if (status == RP_CHUNK_FAILED)
		rp_error("%s: %s", name, rp_source_error(reader->source));
	reader->intake.failed = status != RP_CHUNK_END && status != RP_CHUNK_CUT;
	rp_buf_free(&space);
}

void
rp_input_reader_free(struct rp_input_reader *reader)
{
	rp_source_close(reader->source);
	rp_subtree_status_free(&reader->subtree);
	rp_order_watch_free(&reader->watch);
	rp_buf_free(&reader->tail);
	rp_buf_free(&reader->chunk);
}
