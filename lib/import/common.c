/* Ranks, labels and warnings that several importers need. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "calltree/frame_names.h"
#include "import/common.h"
#include "io/sniff.h"

int32_t
rp_claim_rank(struct rp_import *import, int32_t rank)
{
	if (rank < 0)
		rank = import->next_rank;
	import->next_rank = RP_MAX(import->next_rank, rank + (rank < INT32_MAX));
	return rank;
}

int32_t
rp_number_process(struct rp_import *import)
{
	int32_t rank = rp_claim_rank(import, -1);

	rp_rankset_add(&import->numbered, rank, rank);
	return rank;
}

struct late_warning {
	struct rp_place first;
	uint64_t count;
};

void
rp_warn_later(struct rp_import *import, uint64_t line, const char *what)
{
	struct late_warning *warning;

	if (!import->late_warnings)
		import->late_warnings = rp_table_create(sizeof(*warning));
	warning = rp_table_put(import->late_warnings, rp_str(what), NULL);
	if (!warning->count++)
		warning->first = (struct rp_place){import->path, line};
}

void
rp_give_late_warnings(struct rp_import *import)
{
	struct rp_buf text = {0};

	for (size_t i = 0; import->late_warnings && i < rp_table_count(import->late_warnings);
	     i++) {
		const struct late_warning *warning = rp_table_at(import->late_warnings, i);

		text.n = 0;
		if (warning->first.line)
			rp_buf_printf(&text, ":%" PRIu64, warning->first.line);
		if (warning->count > 1)
			rp_buf_printf(&text, " and %" PRIu64 " more", warning->count - 1);
		rp_warn("%s%s: %s", warning->first.file, rp_buf_cstr(&text),
		        rp_table_key(warning).p);
	}
	rp_buf_free(&text);
	rp_table_destroy(import->late_warnings);
}

void
rp_write_label(struct rp_writer *out, struct rp_str id, struct rp_str name)
{
	struct rp_buf path = {0};

	if (!(name = rp_str_trim(rp_str_head(name, 4096))).n)
		return;
	rp_path_add_raw(&path, (struct rp_frame){.name = name});
	rp_printf(out, "label\t%.*s\t-\t-\t%s\t-\n", RP_FMT(id), rp_buf_cstr(&path));
	rp_buf_free(&path);
}

struct rp_str
rp_end_at_mpi_call(const struct rp_import *import, struct rp_buf *path)
{
	struct rp_str rest = rp_buf_str(path), text, site = {0};
	struct rp_buf call = {0};

	if (import->options->inside_mpi ||
	    (!rp_str_find(rest, "MPI_") && !rp_str_find(rest, "mpi_")))
		return rest;
	rp_buf_adds(&call, "MPI_");
	while (rp_path_next(&rest, &text)) {
		struct rp_frame frame = rp_frame_split(text);

		if (rp_name_mpi_call(&call, frame.name)) {
			rp_buf_printf(&call, "|%.*s|mpi", (int)site.n, site.n ? site.p : "");
			path->n = (size_t)(text.p - path->p);
			rp_buf_add(path, rp_buf_str(&call));
			break;
		}
		site = frame.type.n ? RP_STR("") : frame.place;
	}
	rp_buf_free(&call);
	return rp_buf_str(path);
}

void
rp_warn_of_count(const struct rp_import *import, uint64_t count, const char *what)
{
	if (count)
		rp_warn("%s: %s: %" PRIu64, import->path, what, count);
}

void
rp_warn_of_deep_spans(const struct rp_import *import, uint64_t count)
{
	if (count)
		rp_warn("%s: %" PRIu64 " spans are nested more than %d deep and are left out; "
		        "their time goes to the enclosing span",
		        import->path, count, RP_DEEPEST_SPAN);
}

bool
rp_found_nothing(const struct rp_import *import, const char *what)
{
	if (import->is_one_of_many)
		rp_warn("%s: found no %s", import->path, what);
	return import->is_one_of_many || rp_error("%s: found no %s", import->path, what);
}

bool
rp_refuse_guess(const char *path)
{
	return rp_refuse_unknown(
	    path, "it is not a format that trace-cat reads, nor a log with a traceback");
}

bool
rp_refuse_depth(const struct rp_import *import)
{
	return rp_error("%s: a path is deeper than the limit of %d frames", import->path,
	                RP_MAX_DEPTH);
}
