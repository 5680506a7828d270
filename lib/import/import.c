/* Expands trace-cat's operands, chooses each file's format and calls its importer. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "import/common.h"
#include "io/operands.h"
#include "io/sniff.h"

const char rp_format_choices[] = "auto"
#define FORMAT(name, ...) "|" name
#define OTHER(...)
#include "io/formats.def"
    ;

/* The first is our own format. */
static const struct format {
	const char *name;
	rp_importer *import;
} formats[] = {
#define FORMAT(name, importer, ...) {name, importer},
#define OTHER(...)
#include "io/formats.def"
};

/* A debugger that could not attach leaves no stack to recognise, so use another rank's file. */
static const struct rp_signature *
sniff_other_ranks(const rp_files *files)
{
	const struct rp_signature *found = NULL;
	bool is_records = false;

	for (size_t i = 0; i < files->n && !is_records && !(found && found->format); i++) {
		struct rp_source *source =
		    files->v[i].rank >= 0 ? rp_source_open(files->v[i].path) : NULL;

		if (source && rp_source_origin(source) >= 0 &&
		    !(is_records = rp_reaches_records(rp_source_peek(source, 1))))
			found = rp_sniff(rp_peek_head(source));
		rp_source_close(source);
	}
	return found && found->is_backtrace ? found : NULL;
}

/* Prints an error and returns NULL if no importer can read the input. */
static const struct format *
choose_format(struct rp_import *import, const rp_files *files)
{
	struct rp_source *source = import->source;
	const struct rp_signature *found;

	if (import->options->format) {
		found = source ? rp_sniff(rp_str_head(rp_source_peek(source, 8), 8)) : NULL;
		if (!found || !found->is_encoding)
			return &formats[import->options->format - 1];
	} else {
		found = source ? rp_sniff(rp_peek_head(source)) : rp_sniff_directory(import->path);
	}
	if (!found && import->is_one_of_many && source &&
	    !rp_reaches_records(rp_source_peek(source, 1)))
		found = sniff_other_ranks(files);
	/* The tracebacks in a job's output may come after gigabytes of other text. */
	import->is_guess =
	    !found && source && !import->intake->skip_bad && rp_is_foreign(rp_peek_head(source));
	if (!found && !import->is_guess)
		return formats;
	for (size_t i = 0; (!found || found->format) && i < RP_COUNT(formats); i++)
		if (strcmp(formats[i].name, found ? found->format : "log") == 0)
			return &formats[i];
	rp_refuse_format(import->path, found);
	return NULL;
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
	import->is_guess = false;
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

/* Pids that count from 0 without a gap are surely ranks. */
static void
warn_of_pids(struct rp_import *import)
{
	struct rp_rankset *ranks = rp_rankset_tidy(&import->from_pids);

	if (ranks->n == 1 && ranks->v->first == 0)
		rp_rankset_clear(ranks);
	rp_warn_of_ranks(
	    "Chrome JSON has no ranks, so its pids were read as", ranks,
	    "; if that is wrong, give --rank, or put %r for the rank in the file name");
	rp_warn_of_ranks("several files have the same pid, so the later ones became",
	                 &import->renumbered, "; put %r for the rank in the file name");
}

static void
warn_of_numbers(struct rp_import *import)
{
	rp_warn_of_ranks(
	    "the input does not give each process's rank, so trace-cat numbered", &import->numbered,
	    " itself. For the real ranks, use srun -l, mpirun --tag-output or mpiexec -l, or %r in the file name");
	rp_warn_of_ranks("the log names", &import->named_dead,
	                 " as failed, but does not say which tracebacks are theirs");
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
	for (; ok && import.file < files.n; import.file++)
		ok = import_file(&import, &files);
	if (import.cores)
		import.finish_cores(import.cores);
	if (ok && import.unknown && !import.stack_ranks) {
		ok = rp_refuse_guess(import.unknown);
		rp_rankset_clear(&import.stackless);
	}
	rp_warn_of_ranks("there is no stack in the file of", &import.stackless, "");
	rp_warn_of_ranks("trace-run has not finished", &import.recovered,
	                 "; their records come from the probe's shared memory");
	warn_of_pids(&import);
	rp_give_late_warnings(&import);
	warn_of_numbers(&import);
	rp_table_destroy(import.stack_ranks);
	rp_arena_free(&import.arena);
	rp_buf_free(&import.perf_clock);
	rp_seen_processes_free(&import.processes);
	rp_files_free(&files);
	return ok;
}
