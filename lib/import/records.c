/* Our own format: checked, and passed on. */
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
	char *path = (char *)import->path;
	struct rp_reader *in = import->source ? rp_reader_on(import->intake, import->source)
	                                      : rp_reader_open(import->intake, &path, 1);
	bool ok = rp_filter(in, import->out, copy_record, import);

	import->source = NULL;
	rp_reader_close(in);
	return ok;
}
