/* HPCToolkit measurement directories: traces as samples, or else profiles as profs. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "base/hashtable.h"
#include "import/common.h"
#include "import/hpcrun_file.h"
#include "import/input.h"

enum { HAS_METRIC_IDS = 1, TRACE_HEADER_SIZE = 32, SAMPLES_A_RELEASE = 1 << 16 };

/* The files of one thread, which share a stem. Either may be NULL. */
struct pair {
	char *profile, *trace;
};

struct measurement {
	struct rp_import *import;
	struct rp_hpc_modules modules;
	struct rp_table *pairs, *ids;
	bool traced;
	uint64_t strays, twins;
	struct rp_buf id, path;
};

struct trace {
	struct rp_str bytes;
	size_t start, stride, count;
};

/* NAME without its suffix, or an empty string if it has no such suffix. */
static struct rp_str
stem_of(struct rp_str name, bool *is_trace)
{
	rp_str_chop(&name, ".gz");
	*is_trace = rp_str_chop(&name, ".hpctrace");
	return *is_trace || rp_str_chop(&name, ".hpcrun") ? name : RP_STR("");
}

/* Lists the files of the whole directory, or just those of the thread whose file is named ONLY. */
static bool
list_pairs(struct measurement *self, struct rp_str only)
{
	DIR *listing = opendir(self->modules.directory);
	const struct dirent *entry;
	bool is_trace;
	struct rp_str wanted = stem_of(only, &is_trace);

	if (!listing)
		return rp_error("%s: %s", self->modules.directory, strerror(errno));
	while ((entry = readdir(listing))) {
		struct rp_str stem = stem_of(rp_str(entry->d_name), &is_trace);
		struct pair *pair;
		char **path;

		if (!stem.n || stem.p[0] == '.' || (only.n && !rp_str_equal(stem, wanted)))
			continue;
		pair = rp_table_put(self->pairs, stem, NULL);
		path = is_trace ? &pair->trace : &pair->profile;
		free(*path);
		*path = rp_format("%s/%s", self->modules.directory, entry->d_name);
	}
	closedir(listing);
	return rp_table_count(self->pairs) ||
	       rp_error("%s: found no files whose names end in .hpcrun", self->import->path);
}

static bool
cut_short(struct measurement *self, const char *path, const char *why)
{
	rp_intake_cut_short(self->import->intake, (struct rp_place){path, 0}, why);
	return true;
}

/* A trace that stops within its header has no samples. */
static bool
read_trace_header(const char *path, struct trace *trace)
{
	static const char magic[] = "HPCRUN-trace______";
	struct rp_hpc_cursor at = {.rest = trace->bytes};
	uint64_t flags = 0;

	trace->start = TRACE_HEADER_SIZE;
	trace->stride = 12;
	if (at.rest.n < strlen(magic) + strlen("01.00b"))
		return true;
	if (!rp_str_skip(&at.rest, magic))
		return rp_error("%s: byte 0: damaged measurement: it does not start with %s", path,
		                magic);
	if (rp_str_skip(&at.rest, "01.01b"))
		flags = rp_hpc_take(&at, 8);
	else if (rp_str_skip(&at.rest, "01.00b"))
		trace->start -= 8;
	else
		return rp_error("%s: the trace has version %.5s; only 01.00 and 01.01 are known",
		                path, at.rest.p);
	trace->stride += flags & HAS_METRIC_IDS ? 4 : 0;
	trace->count = at.overran ? 0 : at.rest.n / trace->stride;
	return true;
}

/* Periodically releases the pages already read, so that memory does not grow with the trace. */
static struct rp_hpc_cursor
sample_at(const struct trace *trace, size_t index)
{
	size_t offset = trace->start + index * trace->stride;

	if (index % SAMPLES_A_RELEASE == SAMPLES_A_RELEASE - 1)
		madvise((void *)trace->bytes.p, offset, MADV_DONTNEED);
	return (struct rp_hpc_cursor){.rest = rp_str_from(trace->bytes, offset)};
}

static uint64_t
time_at(const struct trace *trace, size_t index)
{
	struct rp_hpc_cursor at = sample_at(trace, index);

	return rp_hpc_take(&at, 8);
}

static struct rp_str
path_of(struct measurement *self, const struct rp_hpc_file *file, uint32_t node)
{
	rp_tree_path(file->paths, node, &self->path);
	return rp_end_at_mpi_call(self->import, &self->path);
}

static bool
write_samples(struct measurement *self, struct rp_hpc_file *file, const char *path,
              const struct trace *trace)
{
	struct rp_fields sample = {
	    .kind = RP_SAMPLE, .timed = true, .valued = true, .id = rp_buf_str(&self->id)};

	for (uint64_t i = 0, last = 0; i < trace->count; i++) {
		uint64_t time = time_at(trace, i);

		if (time > INT64_MAX)
			return rp_error("%s: byte %" PRIu64
			                ": damaged measurement: a time is out of range",
			                path, trace->start + i * trace->stride);
		sample.valued &= time >= last;
		last = time;
	}
	for (size_t i = 0; i < trace->count; i++) {
		struct rp_hpc_cursor at = sample_at(trace, i);
		uint32_t node;

		sample.time = (int64_t)rp_hpc_take(&at, 8);
		sample.value =
		    i + 1 < trace->count ? (int64_t)time_at(trace, i + 1) - sample.time : 0;
		node = rp_hpc_file_node(file, (uint32_t)rp_hpc_take(&at, 4));
		self->strays += node == RP_NO_NODE;
		sample.path =
		    node == RP_NO_NODE ? RP_STR(RP_HPC_UNKNOWN_ENTRY) : path_of(self, file, node);
		if (!rp_write_fields(self->import->out, &sample))
			return false;
	}
	return true;
}

static bool
write_trace(struct measurement *self, struct rp_hpc_file *file, const char *path)
{
	struct trace trace = {0};
	bool ok;

	if (!path)
		return !file->was_traced ||
		       cut_short(self, file->path, "its .hpctrace file is missing");
	ok = rp_map_input(self->import->intake, path, &trace.bytes) &&
	     read_trace_header(path, &trace) && write_samples(self, file, path, &trace);
	if (ok && (trace.start + trace.count * trace.stride != trace.bytes.n ||
	           (file->was_traced && !trace.count)))
		cut_short(self, path, "the trace is cut short");
	rp_unmap(trace.bytes.p, trace.bytes.n);
	return ok;
}

/* Rounds the running sum rather than each value, so that the thread's total stays right. */
static bool
write_profile(struct measurement *self, struct rp_hpc_file *file)
{
	long double *owed = rp_alloc(file->metrics.n, sizeof(*owed));
	struct rp_fields prof = {.kind = RP_PROF, .valued = true, .id = rp_buf_str(&self->id)};
	bool ok = true;

	for (size_t i = 0; ok && i < file->values.n; i++) {
		const struct rp_hpc_value *value = &file->values.v[i];

		owed[value->metric] += value->amount;
		prof.value = (int64_t)(owed[value->metric] + 0.5L);
		owed[value->metric] -= (long double)prof.value;
		prof.path = path_of(self, file, rp_hpc_file_node(file, value->context));
		prof.attrs = rp_buf_str(&file->metrics.v[value->metric].attrs);
		ok = !prof.value || rp_write_fields(self->import->out, &prof);
	}
	free(owed);
	return ok;
}

static bool
write_thread(struct measurement *self, const struct pair *pair, struct rp_str bytes)
{
	struct rp_hpc_file file;
	bool fresh, ok = rp_hpc_file_open(&file, pair->profile, bytes, &self->modules);

	if (!file.id.part[RP_RANK].present && self->import->rank >= 0)
		rp_id_set(&file.id, RP_RANK, self->import->rank);
	self->id.n = 0;
	rp_id_format(&self->id, &file.id);
	rp_table_put(self->ids, rp_buf_str(&self->id), &fresh);
	self->twins += !fresh;
	ok = ok &&
	     (self->traced ? write_trace(self, &file, pair->trace) : write_profile(self, &file));
	rp_hpc_file_close(&file);
	return ok;
}

static bool
import_pair(struct measurement *self, const struct pair *pair)
{
	struct rp_str bytes;
	bool ok;

	if (!pair->profile)
		return cut_short(self, pair->trace,
		                 "its .hpcrun file, with the call paths, is missing");
	if (!rp_map_input(self->import->intake, pair->profile, &bytes))
		return false;
	ok = bytes.n < TRACE_HEADER_SIZE || rp_hpc_check_version(pair->profile, bytes);
	if (ok && rp_hpc_is_finished(bytes))
		ok = write_thread(self, pair, bytes);
	else if (ok)
		cut_short(self, pair->profile,
		          "the profile is cut short, as when the program is killed");
	rp_unmap(bytes.p, bytes.n);
	return ok;
}

/* An unreadable trace counts as having samples, so that it is read and the error is reported. */
static bool
has_samples(const char *path)
{
	struct rp_source *source = rp_source_open(path);
	bool found = !source || rp_source_peek(source, TRACE_HEADER_SIZE + 1).n > TRACE_HEADER_SIZE;

	rp_source_close(source);
	return found;
}

static void
warn_of_modules(const struct measurement *self, bool newer, const char *what)
{
	const char *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < rp_table_count(self->modules.files); i++) {
		const struct rp_hpc_module *module = rp_table_at(self->modules.files, i);

		if (!(newer ? module->is_newer : module->unnamed))
			continue;
		first = count++ ? first : rp_table_key(module).p;
		rp_info(RP_DETAILED, "%s: %s", rp_table_key(module).p, what);
	}
	if (count == 1)
		rp_warn("%s: %s", first, what);
	else if (count)
		rp_warn("%s and %zu more: %s", first, count - 1, what);
}

static void
warn(const struct measurement *self)
{
#ifdef RP_HAVE_LIBDW
	warn_of_modules(self, false, "cannot be read here, so code there has no names");
#else
	warn_of_modules(self, false, "code there has no names; install libdw-dev and build again");
#endif
	warn_of_modules(self, true, "changed after the measurement, so names there may be wrong");
	if (self->strays)
		rp_warn(
		    "%s: %" PRIu64
		    " samples have no known call path, so they are shown under " RP_HPC_UNKNOWN_ENTRY,
		    self->import->path, self->strays);
	if (self->twins)
		rp_warn("%s: several processes or runs have the same ids, so their costs are added",
		        self->import->path);
}

static int
compare_stems(const void *a, const void *b)
{
	return strverscmp(rp_table_key(a).p, rp_table_key(b).p);
}

static bool
import_pairs(struct measurement *self)
{
	struct pair **pairs = (struct pair **)rp_table_sorted(self->pairs, compare_stems);
	size_t count = rp_table_count(self->pairs);
	bool ok = true;

	for (size_t i = 0; i < count && !self->traced && !self->import->options->profile; i++)
		self->traced = pairs[i]->trace && has_samples(pairs[i]->trace);
	for (size_t i = 0; i < count; i++) {
		ok = ok && import_pair(self, pairs[i]);
		free(pairs[i]->profile);
		free(pairs[i]->trace);
	}
	free(pairs);
	return ok;
}

bool
rp_import_hpcrun(struct rp_import *import)
{
	char *directory = rp_input_directory(import);
	struct measurement self = {.import = import,
	                           .modules = {directory, rp_sites_create(),
	                                       rp_table_create(sizeof(struct rp_hpc_module))},
	                           .pairs = rp_table_create(sizeof(struct pair)),
	                           .ids = rp_table_create(0)};
	bool ok = rp_input_is_named(import, "an HPCToolkit measurement") &&
	          list_pairs(&self,
	                     import->source ? rp_str_basename(rp_str(import->path)) : RP_STR("")) &&
	          import_pairs(&self);

	if (ok)
		warn(&self);
	rp_sites_destroy(self.modules.sites);
	rp_table_destroy(self.modules.files);
	rp_table_destroy(self.pairs);
	rp_table_destroy(self.ids);
	rp_buf_free(&self.id);
	rp_buf_free(&self.path);
	free(directory);
	return ok;
}
