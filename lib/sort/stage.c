#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/table.h"
#include "record/open.h"
#include "sort/batch.h"
#include "sort/merge.h"
#include "sort/stage.h"

enum { MEMORY = 24 << 20 };

struct rp_stage {
	struct rp_batch batch;
	size_t room;
	struct rp_runs *runs;
	struct rp_buf line;
};

/* The text of all lies end to end in one buffer. */
struct ties {
	RP_ARRAY(struct rp_fields) fields;
	struct rp_buf id, text;
	struct rp_when when;
};

struct rp_stage *
rp_stage_create(void)
{
	return rp_alloc(1, sizeof(struct rp_stage));
}

static void
empty(struct rp_stage *stage)
{
	if (stage->batch.ids)
		rp_batch_close(&stage->batch);
	rp_runs_destroy(stage->runs);
	rp_buf_free(&stage->line);
	*stage = (struct rp_stage){0};
}

void
rp_stage_destroy(struct rp_stage *stage)
{
	empty(stage);
	free(stage);
}

static bool
spill(struct rp_stage *stage)
{
	struct rp_writer *run;
	bool ok;

	if (!stage->runs)
		stage->runs = rp_runs_create(RP_BY_ID, MEMORY);
	if (!(run = rp_runs_begin(stage->runs)))
		return false;
	ok = rp_batch_write(&stage->batch, run, RP_BY_ID, 1);
	ok &= rp_runs_end(stage->runs, run);
	return ok && rp_runs_compact(stage->runs);
}

bool
rp_stage_add(struct rp_stage *stage, const struct rp_fields *fields)
{
	struct rp_record key = {.kind = fields->kind,
	                        .timed = fields->timed,
	                        .time = fields->time,
	                        .value = (int64_t)fields->value};
	struct rp_batch *batch = &stage->batch;

	if (!stage->room && !(stage->room = rp_batch_open(batch, MEMORY)))
		return rp_error("out of memory");
	if (rp_batch_bytes(batch) + rp_batch_id_bytes(batch) > stage->room && !spill(stage))
		return false;
	stage->line.n = 0;
	rp_fields_format(&stage->line, fields);
	if (stage->line.n > RP_MAX_LINE)
		return rp_error("a record would be longer than the limit of 16 MiB");
	rp_batch_add(batch,
	             (struct rp_item){rp_when_of(&key), stage->line.p, (uint32_t)stage->line.n,
	                              rp_table_index(rp_batch_id(
	                                  batch, fields->id.n ? fields->id : RP_STR("-")))});
	return true;
}

static bool
hand_over(struct ties *ties, rp_stage_visitor *visit, void *context)
{
	const char *text = rp_buf_str(&ties->text).p;
	size_t count = ties->fields.n;

	for (struct rp_fields *tie = ties->fields.v; tie < ties->fields.v + count; tie++) {
		tie->id = rp_buf_str(&ties->id);
		tie->path.p = text;
		tie->attrs.p = text + tie->path.n;
		text += tie->path.n + tie->attrs.n;
	}
	ties->fields.n = ties->text.n = 0;
	return visit(context, ties->fields.v, count);
}

static bool
visit_sorted(struct rp_reader *in, rp_stage_visitor *visit, void *context)
{
	struct ties ties = {0};
	struct rp_record rec;
	bool ok = true;

	while (ok && rp_read(in, &rec)) {
		bool same_id = rp_same_bytes(rec.column[RP_COLUMN_ID], rp_buf_str(&ties.id));
		struct rp_when when = rp_when_of(&rec);

		if (ties.fields.n && (!same_id || memcmp(&when, &ties.when, sizeof(when)) != 0 ||
		                      ties.fields.n > RP_MAX_DEPTH || ties.text.n > MEMORY))
			ok = hand_over(&ties, visit, context);
		if (!same_id) {
			ties.id.n = 0;
			rp_buf_add(&ties.id, rec.column[RP_COLUMN_ID]);
		}
		ties.when = when;
		*RP_PUSH(ties.fields) =
		    (struct rp_fields){rec.kind,  rec.timed,        rec.valued,        rec.time,
		                       rec.value, .path = rec.path, .attrs = rec.attrs};
		rp_buf_add(&ties.text, rec.path);
		rp_buf_add(&ties.text, rec.attrs);
	}
	ok = ok && (!ties.fields.n || hand_over(&ties, visit, context));
	free(ties.fields.v);
	rp_buf_free(&ties.id);
	rp_buf_free(&ties.text);
	return ok;
}

static bool
write_sorted(struct rp_stage *stage, int fd)
{
	struct rp_writer *out = rp_writer_on(fd, rp_scratch_directory(), RP_RECORDS);
	bool ok = stage->runs ? spill(stage) && rp_runs_write(stage->runs, out)
	                      : rp_batch_write(&stage->batch, out, RP_BY_ID, 1);

	return rp_writer_close(out, ok ? RP_WHOLE : RP_FAILED) && ok;
}

bool
rp_stage_visit(struct rp_stage *stage, rp_stage_visitor *visit, void *context)
{
	struct rp_intake intake = {.threads = 1};
	struct rp_reader *in;
	int fd;
	bool ok;

	if (!stage->room)
		return true;
	if ((fd = rp_scratch_file()) < 0)
		return false;
	ok = write_sorted(stage, fd);
	empty(stage);
	lseek(fd, 0, SEEK_SET);
	in = rp_reader_on(&intake, rp_source_adopt(fd, rp_scratch_directory()));
	ok = ok && visit_sorted(in, visit, context) && !intake.failed && !intake.incomplete;
	rp_reader_close(in);
	return ok;
}
