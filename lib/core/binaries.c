/* A core holds the first page of each program and library. Only a file that matches it is used. */
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hashtable.h"
#include "core/binaries.h"
#include "import/common.h"

enum { PAGE = 4096 };

struct file {
	struct rp_str contents;
	struct timespec changed;
};

/* From the worst to the best. */
enum match { MISSING, UNCHECKED, DIFFERENT, PROBABLE, SAME };

struct binary {
	enum match match;
	struct rp_str path;
	const struct file *file; /* if the match is at least PROBABLE */
	uint64_t start, end;
	bool was_explained;
};

struct rp_binaries {
	struct rp_table *files;    /* by path */
	struct rp_table *binaries; /* of the current core, by their path in it */
	struct timespec dumped;
	bool warned_of_probable;
	struct rp_buf text;
};

struct rp_binaries *
rp_binaries_create(void)
{
	struct rp_binaries *self = rp_alloc(1, sizeof(*self));

	self->files = rp_table_create(sizeof(struct file));
	self->binaries = rp_table_create(sizeof(struct binary));
	return self;
}

void
rp_binaries_destroy(struct rp_binaries *self)
{
	for (size_t i = 0; i < rp_table_count(self->files); i++) {
		const struct file *file = rp_table_at(self->files, i);

		if (file->contents.p)
			rp_unmap(file->contents.p, file->contents.n);
	}
	rp_table_destroy(self->files);
	rp_table_destroy(self->binaries);
	rp_buf_free(&self->text);
	free(self);
}

/* A process may have mapped a device, and opening one can have effects. */
static const struct file *
open_file(struct rp_binaries *self, struct rp_str path)
{
	bool fresh;
	struct file *file = rp_table_put(self->files, path, &fresh);
	const char *name = rp_table_key(file).p;
	struct stat st;
	int fd;

	if (!fresh || stat(name, &st) != 0 || !S_ISREG(st.st_mode) || !st.st_size ||
	    (fd = open(name, O_RDONLY | O_CLOEXEC)) < 0)
		return file;
	if ((file->contents.p = rp_map(fd, (size_t)st.st_size)))
		file->contents.n = (size_t)st.st_size;
	file->changed = st.st_mtim;
	close(fd);
	return file;
}

static bool
is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static enum match
compare(const struct rp_binaries *self, const struct file *file, struct rp_str page,
        bool was_deleted)
{
	struct rp_str id = rp_build_id(page), start = rp_str_head(file->contents, PAGE);

	if (!start.p)
		return MISSING;
	if (id.n)
		return rp_str_equal(id, rp_build_id(start)) ? SAME : DIFFERENT;
	if (page.n < start.n)
		return UNCHECKED;
	return !was_deleted && !is_later(file->changed, self->dumped) &&
	               rp_str_equal(rp_str_head(page, start.n), start)
	           ? PROBABLE
	           : DIFFERENT;
}

/* Looks where the file was, and then beside the core. */
static void
find_binary(struct rp_binaries *self, struct binary *binary, struct rp_str page,
            struct rp_str directory)
{
	bool was_deleted = rp_str_chop(&binary->path, " (deleted)");

	for (int beside = 0; beside < 2 && binary->match < PROBABLE; beside++) {
		const struct file *file;
		enum match match;

		self->text.n = 0;
		rp_buf_add(&self->text, beside ? directory : RP_STR(""));
		rp_buf_add(&self->text, beside ? rp_str_basename(binary->path) : binary->path);
		file = open_file(self, rp_buf_str(&self->text));
		match = compare(self, file, page, was_deleted);
		binary->match = RP_MAX(binary->match, match);
		binary->file = match >= PROBABLE ? file : NULL;
	}
}

/* The kernel's own library is not in a file, but ours will do if it is the same. */
static void
add_vdso(const struct rp_core *core, const struct rp_core_segment *segment,
         struct rp_code_map *code)
{
	struct rp_str ours = {(const char *)getauxval(AT_SYSINFO_EHDR), PAGE},
	              id = rp_build_id(rp_core_saved(core, segment->start));
	struct rp_memory_range range = {segment->start, segment->end, .executable = true};

	if (ours.p && id.n && rp_str_equal(id, rp_build_id(ours)))
		range.module =
		    (struct rp_module){RP_STR("[vdso]"), RP_STR("[vdso]"), .access = RP_STR("")};
	rp_code_map_add(code, range);
}

/* Adds the code that is in no file and lies below LIMIT. */
static void
add_anonymous(const struct rp_core *core, size_t *next, uint64_t limit, struct rp_code_map *code)
{
	for (; *next < core->segments.n && core->segments.v[*next].start < limit; ++*next) {
		const struct rp_core_segment *segment = &core->segments.v[*next];

		if (segment->start == rp_core_auxv(core, AT_SYSINFO_EHDR))
			add_vdso(core, segment, code);
		else if (segment->is_executable && !rp_core_mapping_at(core, segment->start))
			rp_code_map_add(code, (struct rp_memory_range){segment->start, segment->end,
			                                               .executable = true});
	}
}

/* gdb's cores have no segment for what a file holds unchanged, so that may be code. */
static void
add_mapping(struct rp_binaries *self, const struct rp_core *core, struct rp_core_mapping *mapping,
            const struct binary *binary, struct rp_code_map *code)
{
	const struct rp_core_segment *segment = rp_core_segment_at(core, mapping->start);
	struct rp_str access = binary->file ? rp_table_key(binary->file) : RP_STR("");

	if (binary->file)
		mapping->contents = binary->file->contents;
	self->text.n = 0;
	rp_buf_printf(&self->text, "%.*s\n%.*s", RP_FMT(binary->path), RP_FMT(access));
	rp_code_map_add(code, (struct rp_memory_range){mapping->start,
	                                               mapping->end,
	                                               mapping->offset,
	                                               !segment || segment->is_executable,
	                                               {rp_buf_str(&self->text),
	                                                binary->file ? access : binary->path,
	                                                .access = access}});
}

void
rp_binaries_find(struct rp_binaries *self, struct rp_core *core, const char *path,
                 struct rp_code_map *code)
{
	struct rp_str directory =
	    rp_str_head(rp_str(path), strlen(path) - rp_str_basename(rp_str(path)).n);
	struct stat st;
	size_t next = 0;

	self->dumped = stat(path, &st) == 0 ? st.st_mtim : (struct timespec){0};
	rp_table_clear(self->binaries);
	rp_code_map_clear(code);
	for (size_t i = 0; i < core->mappings.n; i++) {
		struct rp_core_mapping *mapping = &core->mappings.v[i];
		bool fresh;
		struct binary *binary = rp_table_put(self->binaries, mapping->path, &fresh);
		struct rp_str page = rp_str_head(
		    mapping->offset ? RP_STR("") : rp_core_saved(core, mapping->start), PAGE);

		if (fresh)
			*binary =
			    (struct binary){UNCHECKED, mapping->path, .start = mapping->start};
		if (fresh && rp_str_starts(page, ELFMAG)) {
			binary->match = MISSING;
			find_binary(self, binary, page, directory);
		}
		binary->end = mapping->end;
		add_anonymous(core, &next, mapping->start, code);
		add_mapping(self, core, mapping, binary, code);
	}
	add_anonymous(core, &next, UINT64_MAX, code);
}

void
rp_binaries_explain(struct rp_binaries *self, const struct rp_core *core, uint64_t address,
                    struct rp_import *import)
{
	static const char *const problems[] = {
	    [MISSING] =
	        "is missing, so its code has no names; put the file that ran beside the core",
	    [UNCHECKED] =
	        "cannot be checked, since the core lacks its first page, so its code has no names",
	    [DIFFERENT] =
	        "is not the file that ran, so its code has no names; put that one beside the core",
	    [PROBABLE] =
	        "has no build id; such files are used if their first page matches and they are older than the core"};
	const struct rp_core_mapping *mapping = rp_core_mapping_at(core, address);
	struct binary *binary = mapping ? rp_table_get(self->binaries, mapping->path) : NULL;
	char *text;

	if (!binary || binary->match == SAME || binary->was_explained ||
	    (binary->match == PROBABLE && self->warned_of_probable))
		return;
	binary->was_explained = true;
	self->warned_of_probable |= binary->match == PROBABLE;
	text = rp_format("%.*s %s", RP_FMT(binary->path), problems[binary->match]);
	rp_warn_later(import, 0, text);
	free(text);
}

static struct rp_python *
open_python(struct rp_core *core, const struct binary *binary)
{
	const char *access = binary->file ? rp_table_key(binary->file).p : NULL;

	return access
	           ? rp_python_open(
	                 rp_core_target(core),
	                 (struct rp_python_file){binary->start, binary->end, access, access}, true)
	           : NULL;
}

struct rp_python *
rp_binaries_open_python(const struct rp_binaries *self, struct rp_core *core)
{
	const struct rp_core_mapping *program =
	    rp_core_mapping_at(core, rp_core_auxv(core, AT_ENTRY));
	struct rp_python *python =
	    program ? open_python(core, rp_table_get(self->binaries, program->path)) : NULL;

	for (size_t i = 0; !python && i < rp_table_count(self->binaries); i++) {
		const struct binary *binary = rp_table_at(self->binaries, i);

		if (rp_python_is_library(binary->path))
			python = open_python(core, binary);
	}
	return python;
}
