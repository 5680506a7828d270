/* Names a Python frame from its code object. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "python/locations.h"
#include "python/objects.h"
#include "python/source_calls.h"

enum { LARGEST_SOURCE = 8 << 20 };

struct key {
	struct rp_python_code code;
	int64_t offset;
};

struct entry {
	struct rp_python_location location;
	struct rp_python_span span;
	bool is_valid, has_sought_callee;
};

static bool
is_library(struct rp_str file)
{
	static const char *const marks[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
	                                    "/lib64/python3", "<frozen "};

	for (size_t i = 0; i < RP_COUNT(marks); i++)
		if (rp_str_find(file, marks[i]))
			return true;
	return false;
}

/* The base name, as for native frames. Every package has an __init__.py, so that keeps one more. */
static struct rp_str
short_name(struct rp_str file)
{
	struct rp_str package = file;

	if (rp_str_chop(&package, "/__init__.py") || rp_str_chop(&package, "/__main__.py"))
		return rp_str_between(rp_str_basename(package).p, file.p + file.n);
	return rp_str_basename(file);
}

static struct rp_str
keep(struct rp_python *python, struct rp_str raw)
{
	struct rp_buf escaped = {0};
	struct rp_str kept;

	rp_escape(&escaped, raw, RP_IN_FRAME);
	kept = rp_arena_copy(&python->arena, rp_buf_str(&escaped));
	rp_buf_free(&escaped);
	return kept;
}

/* The thread has run on since its frames were read, and may have freed their code. */
static bool
describe(struct rp_python *python, const struct key *key, struct entry *entry)
{
	struct rp_buf name = {0}, file = {0}, table = {0}, place = {0};
	bool ok = rp_python_is(python, key->code.address, "code") &&
	          rp_python_add_string(python, key->code.name, &name) &&
	          rp_python_add_string(python, key->code.filename, &file) &&
	          rp_python_add_bytes(python, key->code.line_table, &table) &&
	          rp_python_find_span(python->layout.line_format, rp_buf_str(&table),
	                              (int)key->code.first_line, key->offset, &entry->span) &&
	          rp_python_code_has(python, &key->code, rp_buf_str(&file), rp_buf_str(&table));

	if (ok) {
		rp_buf_add(&place, short_name(rp_buf_str(&file)));
		if (entry->span.line > 0) {
			rp_buf_addc(&place, ':');
			rp_buf_add_number(&place, entry->span.line);
		}
		entry->location =
		    (struct rp_python_location){.name = keep(python, rp_buf_str(&name)),
		                                .place = keep(python, rp_buf_str(&place)),
		                                .is_library = is_library(rp_buf_str(&file))};
	}
	rp_buf_free(&name);
	rp_buf_free(&file);
	rp_buf_free(&table);
	rp_buf_free(&place);
	return ok;
}

/* Fails if the file may have changed since the process read it. */
static bool
read_source(const struct rp_python *python, uint64_t filename, struct rp_buf *source)
{
	struct rp_buf name = {0};
	struct stat status;
	char *path;
	bool ok;

	if (!python->pid || !rp_python_add_string(python, filename, &name))
		return false;
	path = rp_format("/proc/%d/%s/%s", python->pid, *rp_buf_cstr(&name) == '/' ? "root" : "cwd",
	                 rp_buf_cstr(&name));
	ok = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	     status.st_size < LARGEST_SOURCE &&
	     status.st_mtim.tv_sec * RP_SECOND + status.st_mtim.tv_nsec <= python->sources_before &&
	     rp_read_file(path, source);
	free(path);
	rp_buf_free(&name);
	return ok;
}

/* The opcodes of 3.9 and 3.10: CALL_FUNCTION, its _KW and _EX, and CALL_METHOD. */
static bool
is_call(char opcode)
{
	return opcode && strchr("\x83\x8d\x8e\xa1", opcode);
}

/* Without columns, the position of the instruction among the calls of its line must tell. */
static struct rp_str
callee_by_count(const struct rp_python *python, const struct key *key, uint64_t bytecode,
                int64_t line, struct rp_str source)
{
	struct rp_buf code = {0}, table = {0};
	size_t index = SIZE_MAX, count = 0;
	struct rp_python_span span;

	rp_python_add_bytes(python, bytecode, &code);
	rp_python_add_bytes(python, key->code.line_table, &table);
	for (int64_t at = 0; at < (int64_t)code.n; at += 2)
		if (is_call(code.p[at]) &&
		    rp_python_find_span(python->layout.line_format, rp_buf_str(&table),
		                        (int)key->code.first_line, at, &span) &&
		    span.line == line) {
			index = at == key->offset ? count : index;
			count++;
		}
	rp_buf_free(&code);
	rp_buf_free(&table);
	return rp_python_nth_call(source, line, index, count);
}

static void
seek_callee(struct rp_python *python, const struct key *key, struct entry *entry)
{
	const struct rp_python_layout *layout = &python->layout;
	struct rp_buf source = {0};
	struct rp_str callee = {0};
	struct rp_python_head code;
	const char *dot;

	if (!rp_python_code_is_unchanged(python, &key->code))
		return;
	rp_python_read_head(python, key->code.address, 0, &code);
	entry->has_sought_callee = true;
	if (entry->span.line > 0 && read_source(python, key->code.filename, &source))
		callee =
		    layout->line_format == RP_LOCATIONS
		        ? rp_python_call_at(rp_buf_str(&source), entry->span)
		        : callee_by_count(python, key, rp_python_word(&code, layout->code.bytecode),
		                          entry->span.line, rp_buf_str(&source));
	/* The code lists the attributes and globals that it uses. A local's name says little. */
	dot = callee.n ? rp_str_find_last(callee, ".") : NULL;
	if (callee.n &&
	    rp_python_tuple_has(python, rp_python_word(&code, layout->code.names),
	                        dot ? rp_str_between(dot + 1, callee.p + callee.n) : callee))
		entry->location.callee = keep(python, callee);
	rp_buf_free(&source);
}

struct rp_python_frame
rp_python_frame_at(const struct rp_python *python, uint64_t code, int32_t offset)
{
	int unit = python->layout.instruction_unit;

	return (struct rp_python_frame){.code = rp_python_read_code(python, code),
	                                .instruction = unit ? (uint32_t)(offset / unit)
	                                                    : code + python->layout.code.bytecode +
	                                                          (uint64_t)offset};
}

const struct rp_python_location *
rp_python_locate(struct rp_python *python, struct rp_python_frame frame, bool with_callee)
{
	static const struct rp_python_location not_begun;
	const struct rp_python_layout *layout = &python->layout;
	struct key key = {
	    frame.code,
	    layout->instruction_unit
	        ? (int64_t)(int32_t)frame.instruction * layout->instruction_unit
	        : (int64_t)(frame.instruction - frame.code.address - layout->code.bytecode)};
	struct entry *entry;

	if (!frame.code.address)
		return NULL;
	if (layout->code.first_traceable && key.offset < 2 * frame.code.first_traceable)
		return key.offset >= -2 ? &not_begun : NULL;
	key.offset = RP_MAX(key.offset, 0);
	if (!python->locations)
		python->locations = rp_table_create(sizeof(struct entry));
	entry = rp_table_put(python->locations, RP_KEY(key), NULL);
	if (!entry->is_valid)
		entry->is_valid = describe(python, &key, entry);
	if (entry->is_valid && with_callee && !entry->has_sought_callee)
		seek_callee(python, &key, entry);
	return entry->is_valid ? &entry->location : NULL;
}

void
rp_python_add_frame(struct rp_buf *path, const struct rp_python_location *location,
                    enum rp_python_style style)
{
	const char *type = location->is_library ? "pylib" : "python";

	if (location->name.n)
		rp_path_add(path,
		            (struct rp_frame){location->name, location->place,
		                              rp_str(style == RP_PYTHON_PROFILE ? "" : type)});
}

void
rp_python_add_callee(struct rp_buf *path, struct rp_python *python, struct rp_python_frame frame)
{
	const struct rp_python_location *location = rp_python_locate(python, frame, true);

	if (location && location->callee.n)
		rp_path_add(path,
		            (struct rp_frame){.name = location->callee, .type = RP_STR("pycall")});
}
