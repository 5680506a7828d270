/* Folded stacks, a path and its count a line: "main;solve;dot 120". */
#include <rankpipe/diag.h>

#include "base/number.h"
#include "calltree/foreign_frames.h"
#include "import/common.h"
#include "import/input.h"

struct importer {
	struct rp_import *import;
	struct rp_buf id, path, attrs;
	uint64_t count, rounded;
};

/* Removes the number that ends *LINE. */
static struct rp_str
take_count(struct rp_str *line)
{
	struct rp_str all = *line;

	while (line->n && line->p[line->n - 1] != ' ' && line->p[line->n - 1] != '\t')
		line->n--;
	all = rp_str_from(all, line->n);
	*line = rp_str_trim(*line);
	return all;
}

static bool
take_line(void *context, struct rp_str line, struct rp_place place)
{
	struct importer *self = context;
	int64_t unit = self->import->options->unit, value;
	bool is_comment = rp_str_starts(line = rp_str_trim(line), "# ") || rp_str_is(line, "#");
	struct rp_str count = take_count(&line);
	size_t depth = 0;

	if (is_comment || !count.n)
		return true;
	if (!rp_parse_decimal(count, unit ? unit : 1, RP_FLOATING_POINT, &value) || value < 0)
		return rp_intake_bad_line(
		    self->import->intake, place,
		    "the line does not end in a non-negative count that fits 64 bits");
	self->rounded += !unit && !rp_is_integer(count);
	self->path.n = 0;
	do
		rp_path_add_label(&self->path, rp_str_cut(&line, ';'));
	while (++depth <= RP_MAX_DEPTH && line.n);
	if (depth > RP_MAX_DEPTH)
		return rp_intake_bad_line(self->import->intake, place,
		                          "the path is deeper than the limit of 65536 frames");
	self->count++;
	return rp_write_fields(self->import->out,
	                       &(struct rp_fields){RP_PROF, false, true, 0, value,
	                                           rp_buf_str(&self->id), rp_buf_str(&self->path),
	                                           rp_buf_str(&self->attrs)});
}

bool
rp_import_folded(struct rp_import *import)
{
	struct importer self = {.import = import};
	bool ok;

	rp_buf_printf(&self.id, "rank=%d/thread=0", rp_claim_rank(import, import->rank));
	if (!import->options->unit)
		rp_attr_add(&self.attrs, "metric", RP_STR("samples"));
	ok = rp_read_lines(import, take_line, &self) &&
	     (self.count || rp_found_nothing(import, "folded stacks"));
	rp_warn_of_count(import, self.rounded,
	                 "counts rounded to whole numbers, since there is no --unit");
	rp_buf_free(&self.id);
	rp_buf_free(&self.path);
	rp_buf_free(&self.attrs);
	return ok;
}
