/* Runs a function over each record on all cores, and writes its lines in input order. */
#include "base/workers.h"
#include "io/fastpath.h"

struct filter {
	struct rp_writer *out;
	rp_editor *edit;
	rp_shortcut *shortcut;
	void *context;
	RP_WORKERS(struct rp_buf) lines;
};

static void
edit_block(void *context, int worker, struct rp_block *block)
{
	struct filter *filter = context;
	struct rp_buf *lines = RP_WORKER(filter->lines, worker);
	struct rp_record rec;

	lines->n = 0;
	while (rp_next(block, &rec)) {
		filter->edit(filter->context, &rec, lines);
		if (filter->shortcut)
			filter->shortcut(filter->context, block, lines);
	}
}

static bool
write_block(void *context, int worker, struct rp_block *block)
{
	struct filter *filter = context;

	(void)block;
	rp_write_text(filter->out, rp_buf_str(RP_WORKER(filter->lines, worker)));
	return rp_writer_flush(filter->out);
}

bool
rp_filter_with_shortcut(struct rp_reader *in, struct rp_writer *out, rp_editor *edit,
                        rp_shortcut *shortcut, void *context)
{
	struct filter filter = {.out = out, .edit = edit, .shortcut = shortcut, .context = context};
	bool ok = rp_read_blocks(in, &(struct rp_pass){edit_block, write_block, &filter});

	RP_EACH_WORKER (lines, filter.lines)
		rp_buf_free(lines);
	RP_WORKERS_FREE(filter.lines);
	return ok;
}

bool
rp_filter(struct rp_reader *in, struct rp_writer *out, rp_editor *edit, void *context)
{
	return rp_filter_with_shortcut(in, out, edit, NULL, context);
}
