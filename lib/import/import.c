#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "import/import.h"
#include "io/operands.h"
#include "io/sniff.h"

/* In the order of RP_FORMAT_CHOICES. */
static const struct format {
	const char *name;
	rp_importer *import;
	bool is_backtrace;
} formats[] = {
    {"rp", rp_import_rank_file, false},
    {"hpctoolkit", rp_import_hpctoolkit, false},
    {"hpcrun", rp_import_hpcrun, false},
    {"otf2", rp_import_otf2, false},
    {"chrome", rp_import_chrome, false},
    {"perf", rp_import_perf, false},
    {"folded", rp_import_folded, false},
    {"space-time-stack", rp_import_space_time_stack, false},
    {"csv", rp_import_csv, false},
    {"gdb", rp_import_gdb, true},
    {"eu-stack", rp_import_eu_stack, true},
    {"padb", rp_import_padb, true},
    {"padb-queue", rp_import_padb_queue, false},
    {"mapping", rp_import_mapping, false},
};

static const struct format *
format_of(const struct rp_signature *signature)
{
	for (size_t i = 0; signature && signature->format && i < RP_COUNT(formats); i++)
		if (strcmp(formats[i].name, signature->format) == 0)
			return &formats[i];
	return NULL;
}

/* A debugger that could not attach leaves no stack to know its text by, but other ranks' do. */
static const struct format *
format_of_siblings(const rp_files *files)
{
	const struct format *format = NULL;

	for (size_t i = 0; i < files->n && !format; i++) {
		struct rp_source *source =
		    files->v[i].rank >= 0 ? rp_source_open(files->v[i].path) : NULL;

		if (source && rp_source_origin(source) >= 0)
			format = rp_reaches_records(rp_source_peek(source, 1))
			             ? formats
			             : format_of(rp_sniff(rp_peek_head(source)));
		rp_source_close(source);
	}
	return format && format->is_backtrace ? format : formats;
}

static const struct format *
choose_format(const struct rp_import *import, const rp_files *files)
{
	const struct rp_signature *signature;

	if (import->options->format)
		signature =
		    import->source ? rp_sniff_packing(rp_source_peek(import->source, 8)) : NULL;
	else
		signature = import->source ? rp_sniff(rp_peek_head(import->source))
		                           : rp_sniff_directory(import->path);
	if (signature && !format_of(signature))
		rp_error("%s: looks like %s; %s", import->path, signature->looks_like,
		         signature->cure);
	if (signature)
		return format_of(signature);
	if (import->options->format)
		return &formats[import->options->format - 1];
	if (import->is_one_of_many && import->source &&
	    !rp_reaches_records(rp_source_peek(import->source, 1)))
		return format_of_siblings(files);
	return formats;
}

static bool
import_file(struct rp_import *import, const rp_files *files)
{
	const struct rp_file *file = &files->v[import->file];
	const struct format *format;
	struct stat st = {0};
	bool ok;

	import->path = file->path;
	import->rank = file->rank >= 0 ? file->rank : import->options->rank;
	import->is_one_of_many = file->rank >= 0;
	import->source = NULL;
	if (strcmp(file->path, "-") != 0)
		stat(file->path, &st);
	if (!S_ISDIR(st.st_mode) && !(import->source = rp_source_open(file->path)))
		return rp_error("%s: %s", file->path, strerror(errno));
	if (import->source && strcmp(file->path, "-") == 0)
		import->path = "stdin";
	if ((format = choose_format(import, files)))
		rp_info(RP_VERBOSE, "%s: reading as %s", import->path, format->name);
	ok = format && format->import(import) && rp_writer_flush(import->out);
	rp_source_close(import->source);
	return ok;
}

static bool
add_operand(rp_files *files, const char *operand)
{
	size_t before = files->n;
	struct stat st;

	if (stat(operand, &st) == 0 && S_ISDIR(st.st_mode) && !rp_sniff_directory(operand) &&
	    strcmp(operand, "-") != 0)
		return rp_files_add_directory(files, operand);
	if (!rp_pattern_has_rank(operand) || access(operand, F_OK) == 0)
		*RP_PUSH(*files) = (struct rp_file){rp_strdup(rp_str(operand)), -1};
	else if (!rp_files_add_matches(files, operand))
		return false;
	return files->n > before || rp_error("%s: no file matches", operand);
}

bool
rp_import(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
          const struct rp_import_options *options)
{
	struct rp_import import = {.options = options, .intake = intake, .out = out};
	rp_files files = {0};
	bool ok = operands.count || add_operand(&files, "-");

	rp_sniff_advise(options->format ? "leave out --format" : "name its format with --format");
	for (int i = 0; ok && i < operands.count; i++)
		ok = add_operand(&files, operands.names[i]);
	import.claims = rp_table_create(sizeof(struct rp_rank_claim));
	for (; ok && import.file < files.n; import.file++)
		ok = import_file(&import, &files);
	rp_warn_of_ranks("there is no stack in the file of", &import.stackless, "");
	rp_warn_of_ranks("trace-run has not finished", &import.recovered,
	                 "; their records come from the probe's mapping");
	rp_table_destroy(import.claims);
	rp_buf_free(&import.perf_clock);
	rp_files_free(&files);
	return ok;
}
