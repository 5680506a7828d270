#include "io/fastpath.h"

struct filter {
	struct rp_writer *out;
	rp_editor *edit;
	rp_shortcut *shortcut;
	void *context;
	struct rp_buf lines[RP_MAX_THREADS];
};

static void
edit_block(void *context, int worker, struct rp_block *block)
{
	struct filter *filter = context;
	struct rp_buf lines = filter->lines[worker]; /* a copy, not to share a cache line */
	struct rp_record rec;

	lines.n = 0;
	while (rp_next(block, &rec)) {
		filter->edit(filter->context, &rec, &lines);
		if (filter->shortcut)
			filter->shortcut(filter->context, block, &lines);
	}
	filter->lines[worker] = lines;
}

static bool
write_block(void *context, int worker, struct rp_block *block)
{
	struct filter *filter = context;

	(void)block;
	rp_write_text(filter->out, rp_buf_str(&filter->lines[worker]));
	return rp_writer_flush(filter->out);
}

bool
rp_filter_with_shortcut(struct rp_reader *in, struct rp_writer *out, rp_editor *edit,
                        rp_shortcut *shortcut, void *context)
{
	struct filter filter = {.out = out, .edit = edit, .shortcut = shortcut, .context = context};
	bool ok = rp_read_blocks(in, &(struct rp_pass){edit_block, write_block, &filter});

	for (int i = 0; i < RP_MAX_THREADS; i++)
		rp_buf_free(&filter.lines[i]);
	return ok;
}

bool
rp_filter(struct rp_reader *in, struct rp_writer *out, rp_editor *edit, void *context)
{
	return rp_filter_with_shortcut(in, out, edit, NULL, context);
}
