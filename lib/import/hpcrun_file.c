/* Decodes an .hpcrun file: its metrics, load modules, call tree and id. */
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include <rankpipe/diag.h>
#include <rankpipe/record.h>

#include "base/hashtable.h"
#include "import/hpcrun_file.h"

#define MAGIC "HPCRUN-profile____"

enum section { HEADER, LOADMAP, CONTEXTS, METRICS, KINDS, VALUES };
enum { FOOTER_SIZE = 112, VERSION_SIZE = 6, VALUE_SIZE = 10, FIRST_MARKER = 65531 };
enum { BOTH_VALID, LOGICAL_ONLY = 3 };
enum { INTEGER = 1, REAL };

/* Its frames are looked up only when needed, and differ by whether it is a call or a sample. */
struct context {
	uint64_t offset;
	uint32_t above, node[2]; /* the nodes are by whether it is a call, or RP_NO_NODE */
	uint16_t module;
	bool is_entry; /* of the program or a thread, or below one */
};

/* Offsets in module 0 encode these placeholders. Those without a name give no frame. */
static const char *const placeholders[][2] = {
    {"^Primary", ""},
    {"NoActvty", ""},
    {"| Main  ", ""},
    {"| Thread", ""},
    {"^Partial", RP_HPC_UNKNOWN_ENTRY},
    {"*Unnorm ", RP_UNNAMED},
    {"GPUKernl", "<gpu kernel>"},
    {"GPUTrace", "<gpu kernel>"},
    {"GPUCp?2?", "<gpu copy>"},
    {"GPUCpH2D", "<gpu copyin>"},
    {"GPUCpD2H", "<gpu copyout>"},
    {"GPUAlloc", "<gpu alloc>"},
    {"GPUDelte", "<gpu delete>"},
    {"GPUMemst", "<gpu memset>"},
    {"GPU Sync", "<gpu sync>"},
    {"OMP Idle", "<omp idle>"},
    {"OMPOvrHd", "<omp overhead>"},
    {"OMPBarrW", "<omp barrier wait>"},
    {"OMPTaskW", "<omp task wait>"},
    {"OMPMtexW", "<omp mutex wait>"},
};

static struct rp_str
take_bytes(struct rp_hpc_cursor *cursor, uint64_t count)
{
	struct rp_str bytes;

	cursor->overran |= count > cursor->rest.n;
	bytes = rp_str_head(cursor->rest, cursor->overran ? 0 : count);
	cursor->rest = rp_str_from(cursor->rest, bytes.n);
	return bytes;
}

uint64_t
rp_hpc_take(struct rp_hpc_cursor *cursor, size_t width)
{
	struct rp_str bytes = take_bytes(cursor, width);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.n; i++)
		number = number << 8 | (unsigned char)bytes.p[i];
	return number;
}

static struct rp_str
take_string(struct rp_hpc_cursor *cursor)
{
	return take_bytes(cursor, rp_hpc_take(cursor, 4));
}

static bool
damage(const struct rp_hpc_file *file, const struct rp_hpc_cursor *at, const char *why)
{
	return rp_error("%s: byte %td: damaged measurement: %s", file->path,
	                at->rest.p - file->bytes.p,
	                at->overran ? "a section is shorter than it says" : why);
}

static bool
check_intact(const struct rp_hpc_file *file, const struct rp_hpc_cursor *at)
{
	return !at->overran || damage(file, at, "");
}

static struct rp_hpc_cursor
section(const struct rp_hpc_file *file, enum section index)
{
	struct rp_hpc_cursor footer = {
	    .rest = rp_str_from(file->bytes, file->bytes.n - FOOTER_SIZE + 16 * index)};
	uint64_t start = rp_hpc_take(&footer, 8), end = rp_hpc_take(&footer, 8);

	if (start > end || end > file->bytes.n)
		return (struct rp_hpc_cursor){footer.rest, true};
	return (struct rp_hpc_cursor){.rest = {file->bytes.p + start, end - start}};
}

static bool
read_header(struct rp_hpc_file *file)
{
	struct rp_hpc_cursor at = section(file, HEADER);

	take_bytes(&at, strlen(MAGIC) + VERSION_SIZE);
	for (uint64_t n = rp_hpc_take(&at, 4); n > 0 && !at.overran; n--) {
		struct rp_str key = take_string(&at), value = take_string(&at);

		file->was_traced |= rp_str_is(key, "trace-min-time") && value.n > 1;
	}
	return check_intact(file, &at);
}

static bool
read_loadmap(struct rp_hpc_file *file)
{
	struct rp_hpc_cursor at = section(file, LOADMAP);

	for (uint64_t n = rp_hpc_take(&at, 4); n > 0 && !at.overran; n--) {
		uint16_t id = (uint16_t)rp_hpc_take(&at, 2);
		struct rp_str name = take_string(&at);
		struct rp_hpc_module **module = rp_table_put(file->modules, RP_KEY(id), NULL);

		rp_hpc_take(&at, 8);
		file->frames.n = 0;
		if (!rp_str_starts(name, "/"))
			rp_buf_printf(&file->frames, "%s/", file->shared->directory);
		rp_buf_add(&file->frames, name);
		*module = rp_table_put(file->shared->files, rp_buf_str(&file->frames), NULL);
	}
	return check_intact(file, &at);
}

static void
add_placeholder(struct rp_buf *frames, uint64_t offset)
{
	char code[] = "<........>";
	const char *name = code;

	for (int i = 0; i < 8; i++)
		code[1 + i] = (char)(offset >> (56 - 8 * i));
	for (size_t i = 0; i < RP_COUNT(placeholders); i++)
		if (memcmp(code + 1, placeholders[i][0], 8) == 0)
			name = placeholders[i][1];
	if (*name)
		rp_path_add_raw(frames, (struct rp_frame){.name = rp_str(name)});
}

static void
add_code(struct rp_hpc_file *file, const struct context *context, bool is_call)
{
	struct rp_hpc_module **slot = rp_table_get(file->modules, RP_KEY(context->module));
	struct rp_hpc_module *module = *slot;
	struct rp_str path = rp_table_key(module);
	struct stat st;
	char *place;

	if (!module->looked_for && stat(path.p, &st) == 0)
		*module =
		    (struct rp_hpc_module){.exists = S_ISREG(st.st_mode), .changed = st.st_mtime};
	module->looked_for = true;
	module->is_newer |= module->exists && module->changed > file->written;
	if (module->exists &&
	    rp_sites_add_frames(file->shared->sites, &file->frames, path, context->offset, is_call))
		return;
	module->unnamed = true;
	place = rp_format("%.*s+0x%" PRIx64, RP_FMT(rp_str_basename(path)), context->offset);
	rp_path_add_raw(&file->frames, (struct rp_frame){RP_STR(RP_UNNAMED), rp_str(place), {0}});
	free(place);
}

static uint32_t
node_of(struct rp_hpc_file *file, struct context *context, bool is_call)
{
	uint32_t *node = &context->node[is_call];
	struct rp_str rest, frame;

	if (*node != RP_NO_NODE)
		return *node;
	file->frames.n = 0;
	if (context->module == 0)
		add_placeholder(&file->frames, context->offset);
	else if (context->module < FIRST_MARKER)
		add_code(file, context, is_call);
	rest = rp_buf_str(&file->frames);
	*node = context->above;
	if (rest.n && *node == RP_ROOT && !context->is_entry &&
	    !rp_str_is(rest, RP_HPC_UNKNOWN_ENTRY))
		*node = rp_tree_child(file->paths, RP_ROOT, RP_STR(RP_HPC_UNKNOWN_ENTRY));
	while (rp_path_next(&rest, &frame) && rp_tree_depth(file->paths, *node) < RP_MAX_DEPTH)
		*node = rp_tree_child(file->paths, *node, frame);
	return *node;
}

uint32_t
rp_hpc_file_node(struct rp_hpc_file *file, uint32_t id)
{
	struct context *context = rp_table_get(file->contexts, RP_KEY(id));

	return context ? node_of(file, context, false) : RP_NO_NODE;
}

static bool
read_context(struct rp_hpc_file *file, struct rp_hpc_cursor *at)
{
	uint32_t id = (uint32_t)rp_hpc_take(at, 4), parent_id = (uint32_t)rp_hpc_take(at, 4);
	struct context *parent = rp_table_get(file->contexts, RP_KEY(parent_id));
	struct context context = {.node = {RP_NO_NODE, RP_NO_NODE}};

	context.module = (uint16_t)rp_hpc_take(at, 2);
	context.offset = rp_hpc_take(at, 8);
	rp_hpc_take(at, 1);
	if (at->overran || (parent_id && !parent))
		return damage(file, at, "a context comes before its parent");
	if (context.module && context.module < FIRST_MARKER &&
	    !rp_table_get(file->modules, RP_KEY(context.module)))
		return damage(file, at, "a context is in a module that the load map lacks");
	context.above = parent ? node_of(file, parent, true) : RP_ROOT;
	context.is_entry =
	    (parent && parent->is_entry) || (!context.module && context.offset >> 56 == '|');
	if (rp_tree_depth(file->paths, context.above) >= RP_MAX_DEPTH)
		return damage(file, at, "a path is deeper than the limit of 65536 frames");
	*(struct context *)rp_table_put(file->contexts, RP_KEY(id), NULL) = context;
	return true;
}

static bool
read_contexts(struct rp_hpc_file *file)
{
	struct rp_hpc_cursor at = section(file, CONTEXTS);

	for (uint64_t n = rp_hpc_take(&at, 8); n > 0; n--)
		if (!read_context(file, &at))
			return false;
	return check_intact(file, &at);
}

struct metric_entry {
	struct rp_str name;
	uint64_t format, period;
};

static struct metric_entry
take_metric(struct rp_hpc_cursor *at)
{
	struct metric_entry entry = {.name = take_string(at)};

	take_string(at);
	entry.format = rp_hpc_take(at, 3) & 0xff;
	take_bytes(at, 13);
	entry.period = rp_hpc_take(at, 8);
	if (take_string(at).n) /* A formula derives it from the others. */
		entry.period = 0;
	take_string(at);
	take_bytes(at, 20);
	return entry;
}

/* Notes in FORMATS, a byte for each metric, how its values are stored. */
static bool
read_metrics(struct rp_hpc_file *file, struct rp_buf *formats)
{
	struct rp_hpc_cursor at = section(file, METRICS), ahead;
	uint64_t count = rp_hpc_take(&at, 4);
	int best = 0;

	ahead = at;
	for (uint64_t i = 0; i < count && !ahead.overran; i++) {
		int merit = rp_hpc_clock_score(take_metric(&ahead).name);

		best = RP_MAX(best, merit);
	}
	for (uint64_t i = 0; i < count && !ahead.overran; i++) {
		struct metric_entry entry = take_metric(&at);
		struct rp_hpc_metric metric = {0};
		bool is_main_clock = best > 0 && rp_hpc_clock_score(entry.name) == best;

		if (entry.period && entry.format != INTEGER && entry.format != REAL)
			return damage(file, &at, "a metric is neither integer nor real");
		best = is_main_clock ? 0 : best;
		rp_hpc_name_metric(&metric, entry.name, is_main_clock);
		metric.scale *= (double)entry.period;
		*RP_PUSH(file->metrics) = metric;
		rp_buf_addc(formats, (char)entry.format);
	}
	return check_intact(file, &ahead);
}

/* A node's host id stays as it was stored; idtuple-normalize reduces and numbers it. */
static bool
read_tuple(struct rp_hpc_file *file, struct rp_hpc_cursor *at)
{
	static const enum rp_part parts[] = {RP_PARTS,     RP_NODE,       RP_RANK,      RP_THREAD,
	                                     RP_GPUDEVICE, RP_GPUCONTEXT, RP_GPUSTREAM, RP_CORE};

	for (uint64_t n = rp_hpc_take(at, 2); n > 0; n--) {
		uint64_t word = rp_hpc_take(at, 2), kind = word & 0x3fff, validity = word >> 14;
		uint64_t physical = rp_hpc_take(at, 8), logical = rp_hpc_take(at, 8);
		enum rp_part part = kind < RP_COUNT(parts) ? parts[kind] : RP_PARTS;

		if (part == RP_PARTS || at->overran)
			return damage(file, at, "an id tuple has a part of an unknown kind");
		if (part == RP_NODE || (validity != BOTH_VALID && validity != LOGICAL_ONLY))
			rp_id_set_physical(&file->id, part, RP_UNNUMBERED, physical);
		else if (logical > INT32_MAX)
			return damage(file, at, "an id tuple has a number above 2147483647");
		else if (validity == BOTH_VALID)
			rp_id_set_physical(&file->id, part, (int32_t)logical, physical);
		else
			rp_id_set(&file->id, part, (int32_t)logical);
	}
	return true;
}

static bool
read_value(struct rp_hpc_file *file, struct rp_hpc_cursor *at, uint32_t context,
           struct rp_str formats)
{
	uint64_t bits = rp_hpc_take(at, 8), metric = rp_hpc_take(at, 2);
	long double amount;
	double real;

	if (at->overran || metric >= formats.n)
		return damage(file, at, "a value is of a metric that the table lacks");
	memcpy(&real, &bits, sizeof(real));
	amount = formats.p[metric] == REAL ? real : (long double)bits;
	amount *= file->metrics.v[metric].scale;
	if (!isfinite(amount) || amount < 0 || amount >= 0x1p63L - 2)
		return damage(file, at, "a value is negative or does not fit 64 bits");
	if (!rp_table_get(file->contexts, RP_KEY(context)))
		return damage(file, at, "a value is in a context that the tree lacks");
	if (amount > 0)
		*RP_PUSH(file->values) = (struct rp_hpc_value){context, (uint32_t)metric, amount};
	return true;
}

static bool
read_values(struct rp_hpc_file *file, struct rp_str formats)
{
	struct rp_hpc_cursor at = section(file, VALUES), values = {0};
	uint64_t count, contexts, done = 0, context;

	if (!read_tuple(file, &at))
		return false;
	count = rp_hpc_take(&at, 8);
	contexts = rp_hpc_take(&at, 4);
	values.rest = take_bytes(&at, RP_MIN(count, file->bytes.n) * VALUE_SIZE);
	context = rp_hpc_take(&at, 4);
	rp_hpc_take(&at, 8);
	for (; contexts > 0 && !at.overran; contexts--) {
		uint64_t next = rp_hpc_take(&at, 4), end = rp_hpc_take(&at, 8);

		for (; done < end; done++)
			if (!read_value(file, &values, (uint32_t)context, formats))
				return false;
		context = next;
	}
	return (done == count && !at.overran) || damage(file, &at, "some values are in no context");
}

bool
rp_hpc_check_version(const char *path, struct rp_str bytes)
{
	if (!rp_str_skip(&bytes, MAGIC))
		return rp_error("%s: byte 0: damaged measurement: it does not start with " MAGIC,
		                path);
	return rp_str_starts(bytes, "04.") ||
	       rp_error("%s: the measurement has version %.*s; only version 4 is known", path,
	                RP_FMT(rp_str_head(bytes, VERSION_SIZE - 1)));
}

bool
rp_hpc_is_finished(struct rp_str bytes)
{
	return bytes.n >= FOOTER_SIZE && rp_str_ends(bytes, "HPCRUNsm");
}

bool
rp_hpc_file_open(struct rp_hpc_file *file, const char *path, struct rp_str bytes,
                 struct rp_hpc_modules *shared)
{
	struct rp_buf formats = {0};
	struct stat st = {0};
	bool ok;

	stat(path, &st);
	*file = (struct rp_hpc_file){.path = path,
	                             .paths = rp_tree_create(),
	                             .bytes = bytes,
	                             .written = st.st_mtime,
	                             .shared = shared,
	                             .modules = rp_table_create(sizeof(struct rp_hpc_module *)),
	                             .contexts = rp_table_create(sizeof(struct context))};
	ok = read_header(file) && read_loadmap(file) && read_contexts(file) &&
	     read_metrics(file, &formats) && read_values(file, rp_buf_str(&formats));
	rp_buf_free(&formats);
	return ok;
}

void
rp_hpc_file_close(struct rp_hpc_file *file)
{
	for (size_t i = 0; i < file->metrics.n; i++)
		rp_buf_free(&file->metrics.v[i].attrs);
	free(file->metrics.v);
	free(file->values.v);
	rp_tree_destroy(file->paths);
	rp_table_destroy(file->modules);
	rp_table_destroy(file->contexts);
	rp_buf_free(&file->frames);
}
