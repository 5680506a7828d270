/* Our own format: checked, and passed on. */
#include <rankpipe/diag.h>

#include "import/import.h"
#include "record/open.h"

static void
copy_record(void *context, const struct rp_record *rec, struct rp_buf *lines)
{
	const struct rp_import *import = context;

	if (rp_record_check(rec))
		rp_record_format_ranked(lines, rec, import->rank);
}

bool
rp_import_records(struct rp_import *import)
{
	struct rp_reader *in;
	bool ok;

	if (!import->source)
		return rp_error("%s: is another tool's directory, not one of records",
		                import->path);
	in = rp_reader_on(import->intake, import->source);
	ok = rp_filter(in, import->out, copy_record, import);

	import->source = NULL;
	rp_reader_close(in);
	return ok;
}
