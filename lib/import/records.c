/* Checks records in our own format, and passes them on. */
#include <rankpipe/diag.h>

#include "import/import.h"
#include "io/fastpath.h"
#include "io/reader_private.h"

static void
copy_record(void *context, const struct rp_record *rec, struct rp_buf *lines)
{
	const struct rp_import *import = context;

	if (rp_record_check(rec))
		rp_record_format_ranked(lines, rec, import->rank);
}

static void
copy_valid_lines(void *context, struct rp_block *block, struct rp_buf *lines)
{
	(void)context;
	rp_buf_add(lines, rp_take_valid_lines(block));
}

bool
rp_import_records(struct rp_import *import)
{
	struct rp_reader *in;
	bool ok;

	if (!import->source)
		return rp_error("%s: is another tool's directory, and has no rankpipe records",
		                import->path);
	in = rp_reader_on(import->intake, import->source);
	rp_reader_share_processes(in, &import->processes);
	ok = rp_filter_with_shortcut(in, import->out, copy_record, copy_valid_lines, import);
	import->source = NULL;
	rp_reader_close(in);
	return ok;
}
