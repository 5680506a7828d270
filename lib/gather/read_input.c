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
rp_input_reader_open(struct rp_input_reader *pump, int fd, const char *name, int cancel)
{
	pump->source = rp_source_adopt(fd, name);
	rp_source_tuning(pump->source)->cancel = cancel;
	pump->may_wait = rp_source_origin(pump->source) < 0;
	pump->is_framed = rp_str_starts(rp_peek_head(pump->source), RP_BEGIN_LINE);
}

bool
rp_input_reader_is_empty(struct rp_input_reader *pump)
{
	return !rp_peek_head(pump->source).n && !rp_source_error(pump->source);
}

bool
rp_input_reader_is_foreign(struct rp_input_reader *pump)
{
	return rp_peek_head(pump->source).n && !rp_reaches_records(rp_peek_head(pump->source));
}

static void
take_census(struct rp_input_reader *pump, const struct rp_record *rec)
{
	int64_t size;

	if (rp_parse_int64(rp_attr(rec->attrs, "size"), &size) && size <= INT64_C(1) << 31)
		pump->account.counts.job_size = RP_MAX(pump->account.counts.job_size, size);
	if (rp_id_has_rank(rec->id))
		rp_id_add_ranks(rec->id, &pump->account.sets[RP_DESCRIBED]);
}

static bool
lacks_rank(const struct rp_input_reader *pump, const struct rp_record *rec)
{
	return pump->rank >= 0 && !rp_id_has_rank(rec->id);
}

/* The order is that of the record as it will be written. */
static bool
is_in_order(struct rp_input_reader *pump, const struct rp_record *rec)
{
	struct rp_record ranked = *rec;
	struct rp_id id;

	if (lacks_rank(pump, rec)) {
		id = *rec->id;
		id.part[RP_RANK].present = true;
		id.part[RP_RANK].logical = pump->rank;
		ranked.id = &id;
	}
	if (rp_order_holds(&pump->watch, &ranked, pump->order))
		return true;
	pump->disordered = true;
	return rp_error("--sorted only merges; --each 'trace-sort%s' sorts first",
	                pump->order == RP_BY_TIME ? " --by time" : "");
}

/*
 * Lines that stay as they are, and follow each other, are copied together. A parcel is kept to one
 * segment, which a join passes on without a copy.
 */
static void
pack_block(void *context, int worker, struct rp_block *block)
{
	struct rp_input_reader *pump = context;
	bool is_tail = pump->doubts_tail && block->status != RP_CHUNK_LINES;
	struct rp_buf *parcel = is_tail ? &pump->tail : &pump->parcel;
	size_t before = parcel->n;
	size_t start = before ? sizeof(struct rp_segment_head) : rp_segment_begin(parcel);
	struct rp_str run = RP_STR("");
	struct rp_record rec;

	(void)worker;
	while (rp_next(block, &rec)) {
		if (pump->strict && !rp_record_check(&rec))
			continue;
		if (pump->order != RP_BY_INPUT && !is_in_order(pump, &rec))
			break;
		if (rec.kind == RP_PROC && pump->takes_census)
			take_census(pump, &rec);
		if (rec.line.p != run.p + run.n || lacks_rank(pump, &rec)) {
			rp_buf_add(parcel, run);
			run = rp_str_head(rec.line, 0);
		}
		if (rec.mended || lacks_rank(pump, &rec))
			rp_record_format_ranked(parcel, &rec, pump->rank);
		else if (pump->order == RP_BY_INPUT)
			run.n += rec.line.n + rp_take_valid_lines(block).n;
		else
			run.n += rec.line.n;
	}
	rp_buf_add(parcel, run);
	rp_segment_end(parcel, start, pump->input);
	if (parcel->n == start)
		parcel->n = before;
}

static void
send_parcel(struct rp_input_reader *pump)
{
	if (pump->bytes_read)
		*pump->bytes_read += (int64_t)pump->parcel.n;
	if (pump->parcel.n)
		pump->sink.take(pump->sink.context, &pump->parcel);
}

static bool
end_block(void *context, int worker, struct rp_block *block)
{
	struct rp_input_reader *pump = context;

	(void)worker;
	(void)block;
	if (pump->may_wait || pump->parcel.n >= WORTH_SENDING)
		send_parcel(pump);
	return !pump->disordered && !pump->cancelled;
}

void
rp_input_reader_records(struct rp_input_reader *pump)
{
	struct rp_reader *in = rp_reader_on(&pump->intake, pump->source);

	pump->source = NULL;
	rp_read_blocks(in, &(struct rp_pass){pack_block, end_block, pump});
	rp_reader_close(in);
	send_parcel(pump);
	rp_subtree_status_add_skipped(&pump->account, &pump->intake);
}

void
rp_input_reader_bytes(struct rp_input_reader *pump)
{
	const char *name = rp_source_name(pump->source);
	enum rp_chunk_status status;
	struct rp_buf space = {0};
	struct rp_str chunk;

	do {
		status = rp_source_next(pump->source, &space, &chunk);
		rp_chunk_add(&pump->parcel, (struct rp_segment){pump->input, chunk});
		send_parcel(pump);
		rp_source_release(pump->source, chunk);
	} while ((status == RP_CHUNK_LINES || status == RP_CHUNK_TOO_LONG) && !pump->cancelled);
	if (status == RP_CHUNK_CUT)
		rp_intake_cut_short(&pump->intake, (struct rp_place){name, 0},
		                    "the gzip stream is cut short");
	if (status == RP_CHUNK_FAILED)
		rp_error("%s: %s", name, rp_source_error(pump->source));
	pump->intake.failed = status != RP_CHUNK_END && status != RP_CHUNK_CUT;
	rp_buf_free(&space);
}

void
rp_input_reader_free(struct rp_input_reader *pump)
{
	rp_source_close(pump->source);
	rp_subtree_status_free(&pump->account);
	rp_order_watch_free(&pump->watch);
	rp_buf_free(&pump->tail);
	rp_buf_free(&pump->parcel);
}
