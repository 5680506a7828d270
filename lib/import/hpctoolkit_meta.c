/* Decodes meta.db into call paths, metrics and kinds of ids. */
#include <inttypes.h>
#include <strings.h>

#include <rankpipe/record.h>

#include "base/hashtable.h"
#include "import/hpctoolkit_meta.h"

enum { SECTION_KINDS = 1, SECTION_METRICS, SECTION_CONTEXTS };
enum { FUNCTION, LOOP, LINE, INSTRUCTION };
enum { HAS_FUNCTION = 1, HAS_LINE = 2, HAS_POINT = 4 };
enum { CONTEXT_SIZE = 32, UNKNOWN_ENTRY = 0 };

/* Children still to be read, and the frame they are in. Its parts are raw text. */
struct pending {
	uint64_t at, end;
	struct rp_hpc_context *parent;
	uint32_t above; /* the path down to the frame's caller */
	struct rp_frame frame;
	bool has_line;
};

struct walker {
	struct rp_hpc_meta *meta;
	bool loops;
	RP_ARRAY(struct pending) stack;
	struct rp_arena places;
	struct rp_buf text;
};

/* What a context says of its code. Pointers are 0 where it says nothing. */
struct code {
	struct rp_str name;
	uint64_t file, line, module, offset;
};

static struct code
read_code(struct rp_hpcdb *db, uint64_t at)
{
	uint64_t flags = rp_hpcdb_number(db, at + 20, 1), word = at + CONTEXT_SIZE, function = 0;
	struct code code = {0};

	if (flags & HAS_FUNCTION) {
		function = rp_hpcdb_number(db, word, 8);
		word += 8;
	}
	if (function)
		code = (struct code){
		    rp_hpcdb_string(db, function), rp_hpcdb_number(db, function + 24, 8),
		    rp_hpcdb_number(db, function + 32, 4), rp_hpcdb_number(db, function + 8, 8),
		    rp_hpcdb_number(db, function + 16, 8)};
	if (flags & HAS_LINE) {
		code.file = rp_hpcdb_number(db, word, 8);
		code.line = rp_hpcdb_number(db, word + 8, 4);
		word += 16;
	}
	if (flags & HAS_POINT) {
		code.module = rp_hpcdb_number(db, word, 8);
		code.offset = rp_hpcdb_number(db, word + 8, 8);
		word += 16;
	}
	if (word > at + CONTEXT_SIZE + 8 * rp_hpcdb_number(db, at + 23, 1))
		rp_hpcdb_damage(db, at, "a context is shorter than its flags say");
	return code;
}

static struct rp_str
place_of(struct walker *walker, const struct code *code)
{
	struct rp_hpcdb *db = &walker->meta->db;
	bool has_line = code->file && code->line;
	struct rp_str name = {0};

	if (has_line || code->module)
		name = rp_str_basename(
		    rp_hpcdb_string(db, (has_line ? code->file : code->module) + 8));
	walker->text.n = 0;
	if (has_line)
		rp_buf_printf(&walker->text, "%.*s:%" PRIu64, RP_FMT(name), code->line);
	else if (code->module)
		rp_buf_printf(&walker->text, "%.*s+0x%" PRIx64, RP_FMT(name), code->offset);
	return rp_arena_copy(&walker->places, rp_buf_str(&walker->text));
}

/* Registers the context or entry point at AT, which is in the frame of STATE. */
static void
enter(struct walker *walker, uint64_t at, struct pending state, bool is_nested)
{
	struct rp_hpc_meta *meta = walker->meta;
	uint32_t id = (uint32_t)rp_hpcdb_number(&meta->db, at + 16, 4);
	struct rp_hpcdb_array children =
	    rp_hpcdb_array(&meta->db, at + 8, rp_hpcdb_number(&meta->db, at, 8), 1, 1);
	bool fresh;
	struct rp_hpc_context *context = rp_table_put(meta->contexts, RP_KEY(id), &fresh);

	if (!fresh || !id)
		rp_hpcdb_damage(&meta->db, at, "the context id %" PRIu32 " is taken already", id);
	else if (rp_tree_depth(meta->paths, state.above) >= RP_MAX_DEPTH)
		rp_hpcdb_damage(&meta->db, at, "a path is deeper than the limit of %d frames",
		                RP_MAX_DEPTH);
	if (meta->db.damaged)
		return;
	if (!state.frame.name.n)
		state.frame.name = RP_STR(RP_UNNAMED);
	walker->text.n = 0;
	rp_path_add_raw(&walker->text, state.frame);
	*context = (struct rp_hpc_context){
	    rp_tree_child(meta->paths, state.above, rp_buf_str(&walker->text)), state.parent,
	    is_nested};
	state.at = children.start;
	state.end = children.start + children.count;
	state.parent = context;
	*RP_PUSH(walker->stack) = state;
}

/* A call or a function starts a frame; anything else only says where in its frame it is. */
static void
read_context(struct walker *walker, uint64_t at, struct pending state)
{
	struct rp_hpcdb *db = &walker->meta->db;
	bool is_nested = rp_hpcdb_number(db, at + 21, 1) == 0;
	uint64_t type = rp_hpcdb_number(db, at + 22, 1);
	struct code code = read_code(db, at);
	bool is_loop = type == LOOP && walker->loops, has_line = code.file && code.line;
	bool under_plain_entry = !state.parent->parent && rp_str_is(state.frame.name, RP_UNNAMED);

	if (!is_nested || type == FUNCTION || is_loop) {
		state.above = under_plain_entry ? RP_ROOT : state.parent->node;
		state.frame = is_loop ? (struct rp_frame){RP_STR("loop"), .type = RP_STR("loop")}
		                      : (struct rp_frame){.name = code.name};
		state.frame.place = place_of(walker, &code);
		state.has_line = has_line;
	} else if (!state.frame.type.n && (has_line || (code.module && !state.has_line))) {
		state.frame.place = place_of(walker, &code);
		state.has_line = has_line;
	}
	enter(walker, at, state, is_nested);
}

static void
read_contexts(struct rp_hpc_meta *meta, bool loops)
{
	struct rp_hpcdb *db = &meta->db;
	struct walker walker = {.meta = meta, .loops = loops};
	uint64_t header = rp_hpcdb_section(db, SECTION_CONTEXTS);
	struct rp_hpcdb_array entries =
	    rp_hpcdb_array(db, header, rp_hpcdb_number(db, header + 8, 2),
	                   rp_hpcdb_number(db, header + 10, 1), 32);

	/*
	 * An entry point is not a function. Only a failed unwind keeps it, to mark the path as
	 * partial.
	 */
	for (uint64_t i = 0; i < entries.count; i++) {
		uint64_t at = rp_hpcdb_element(entries, i);
		bool unknown = rp_hpcdb_number(db, at + 20, 2) == UNKNOWN_ENTRY;

		enter(&walker, at,
		      (struct pending){.frame.name = rp_str(unknown ? RP_HPC_UNKNOWN_ENTRY : "")},
		      false);
	}
	while (walker.stack.n && !db->damaged) {
		struct pending *top = &walker.stack.v[walker.stack.n - 1];
		uint64_t at = top->at;

		if (at == top->end) {
			walker.stack.n--;
			continue;
		}
		top->at += CONTEXT_SIZE + 8 * rp_hpcdb_number(db, at + 23, 1);
		if (top->at > top->end)
			rp_hpcdb_damage(db, at, "a context reaches past the end of its siblings");
		else
			read_context(&walker, at, *top);
	}
	free(walker.stack.v);
	rp_arena_free(&walker.places);
	rp_buf_free(&walker.text);
}

int
rp_hpc_clock_score(struct rp_str name)
{
	static const char *const clocks[] = {"GPUOP (sec)",   "task-clock",      "perf::task-clock",
	                                     "cpu-clock",     "perf::cpu-clock", "CPUTIME (sec)",
	                                     "REALTIME (sec)"};

	for (size_t i = 0; i < RP_COUNT(clocks); i++)
		if (rp_str_is(name, clocks[i]))
			return (int)i + 1;
	return 0;
}

void
rp_hpc_name_metric(struct rp_hpc_metric *metric, struct rp_str name, bool is_main_clock)
{
	bool is_clock = rp_hpc_clock_score(name) > 0, in_seconds = rp_str_chop(&name, " (sec)");
	bool in_bytes = rp_str_chop(&name, " (B)");

	metric->scale = in_seconds ? 1e9 : 1;
	rp_attr_add(&metric->attrs, is_main_clock ? "event" : "metric", name);
	if (!is_main_clock && (is_clock || in_seconds || in_bytes))
		rp_attr_add(&metric->attrs, "unit", rp_str(in_bytes ? "B" : "ns"));
}

static void
read_scopes(struct rp_hpcdb *db, struct rp_hpc_metric *metric, struct rp_hpcdb_array instances)
{
	for (uint64_t i = 0; i < instances.count; i++) {
		uint64_t at = rp_hpcdb_element(instances, i), scope = rp_hpcdb_number(db, at, 8);
		uint64_t type = rp_hpcdb_number(db, scope + 8, 1) - 1;

		if (type < RP_HPC_SCOPES &&
		    (metric->ids[type] < 0 || rp_str_is(rp_hpcdb_string(db, scope), "function")))
			metric->ids[type] = (int32_t)rp_hpcdb_number(db, at + 8, 2);
	}
}

static void
read_metrics(struct rp_hpc_meta *meta)
{
	struct rp_hpcdb *db = &meta->db;
	struct rp_hpcdb_array metrics = rp_hpcdb_section_array(db, SECTION_METRICS, 28);
	uint64_t instance_size = rp_hpcdb_number(db, rp_hpcdb_section(db, SECTION_METRICS) + 13, 1),
	         clock = metrics.count;
	int best = 0;

	for (uint64_t i = 0; i < metrics.count; i++) {
		int merit = rp_hpc_clock_score(rp_hpcdb_string(db, rp_hpcdb_element(metrics, i)));

		clock = merit > best ? i : clock;
		best = RP_MAX(best, merit);
	}
	for (uint64_t i = 0; i < metrics.count; i++) {
		uint64_t at = rp_hpcdb_element(metrics, i);
		struct rp_hpc_metric metric = {.ids = {-1, -1, -1}};

		rp_hpc_name_metric(&metric, rp_hpcdb_string(db, at), i == clock);
		read_scopes(
		    db, &metric,
		    rp_hpcdb_array(db, at + 8, rp_hpcdb_number(db, at + 24, 2), instance_size, 10));
		*RP_PUSH(meta->metrics) = metric;
	}
}

bool
rp_hpc_meta_open(struct rp_hpc_meta *meta, const char *directory, bool loops)
{
	uint64_t kinds;

	*meta = (struct rp_hpc_meta){.paths = rp_tree_create(),
	                             .contexts = rp_table_create(sizeof(struct rp_hpc_context))};
	if (!rp_hpcdb_open(&meta->db, directory, "meta.db", "meta", "_meta.db"))
		return false;
	kinds = rp_hpcdb_section(&meta->db, SECTION_KINDS);
	meta->kinds =
	    rp_hpcdb_array(&meta->db, kinds, rp_hpcdb_number(&meta->db, kinds + 8, 1), 8, 8);
	read_metrics(meta);
	read_contexts(meta, loops);
	return !meta->db.damaged;
}

void
rp_hpc_meta_close(struct rp_hpc_meta *meta)
{
	for (size_t i = 0; i < meta->metrics.n; i++)
		rp_buf_free(&meta->metrics.v[i].attrs);
	free(meta->metrics.v);
	rp_table_destroy(meta->contexts);
	rp_tree_destroy(meta->paths);
	rp_hpcdb_close(&meta->db);
}

enum rp_part
rp_hpc_part(struct rp_hpc_meta *meta, uint64_t kind)
{
	const char *name = kind < meta->kinds.count
	                       ? rp_hpcdb_string(&meta->db, rp_hpcdb_element(meta->kinds, kind)).p
	                       : "";
	enum rp_part part = RP_NODE;

	while (part < RP_PARTS && strcasecmp(name, rp_part_names[part]) != 0)
		part++;
	return part;
}
