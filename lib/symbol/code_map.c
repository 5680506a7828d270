/* The executable parts of a process's memory, and the files that they come from. */
#include "symbol/code_map.h"
#include "base/number.h"
#include "base/procfs.h"

void
rp_code_map_clear(struct rp_code_map *map)
{
	free(map->ranges.v);
	rp_arena_free(&map->arena);
	*map = (struct rp_code_map){0};
}

void
rp_code_map_add(struct rp_code_map *map, struct rp_memory_range range)
{
	struct rp_module module = range.module;

	/* Some linkers start several segments in the file's first page. */
	if (module.path.n && (!rp_str_equal(module.identity, map->current) ||
	                      (map->current_has_code && range.executable && !range.offset))) {
		map->current = rp_arena_copy(&map->arena, module.identity);
		map->current_start = range.start - range.offset;
		map->current_has_code = false;
	}
	if (!range.executable)
		return;
	if (module.path.n) {
		module =
		    (struct rp_module){map->current, rp_arena_copy(&map->arena, module.path),
		                       rp_arena_copy(&map->arena, module.access), module.inode};
		map->current_has_code = true;
	}
	*RP_PUSH(map->ranges) = (struct rp_code_range){.start = range.start,
	                                               .end = range.end,
	                                               .file_start = map->current_start,
	                                               .module = module};
}

static struct rp_memory_range
parse_line(struct rp_str line)
{
	struct rp_memory_range range = {0};
	int64_t inode = 0;

	rp_take_hex(&line, &range.start);
	rp_str_skip(&line, "-");
	rp_take_hex(&line, &range.end);
	rp_str_skip(&line, " ");
	range.executable = rp_str_find(rp_str_cut(&line, ' '), "x") != NULL;
	rp_take_hex(&line, &range.offset);
	range.module.identity = line = rp_str_trim(line);
	rp_str_cut(&line, ' ');
	rp_parse_int64(rp_str_cut(&line, ' '), &inode);
	range.module.inode = (uint64_t)inode;
	range.module.path = rp_str_trim(line);
	if (!rp_str_starts(range.module.path, "/") && !rp_str_is(range.module.path, "[vdso]"))
		range.module = (struct rp_module){0};
	return range;
}

/* A program that was rebuilt while it runs must be read from the process, not from its name. */
static void
set_access(struct rp_memory_range *range, struct rp_buf *access, pid_t tid, struct rp_str exe)
{
	struct rp_str *path = &range->module.path;

	access->n = 0;
	rp_buf_printf(access, "/proc/%d/", tid);
	if (rp_str_equal(*path, exe))
		rp_buf_adds(access, "exe");
	else if (rp_str_ends(*path, " (deleted)"))
		rp_buf_printf(access, "map_files/%llx-%llx", (unsigned long long)range->start,
		              (unsigned long long)range->end);
	else
		rp_buf_printf(access, "root%.*s", RP_FMT(*path));
	rp_str_chop(path, " (deleted)");
	range->module.access = rp_buf_str(access);
}

bool
rp_code_map_read(struct rp_code_map *map, pid_t tid)
{
	struct rp_buf maps = {0}, exe = {0}, access = {0};
	bool ok = rp_proc_read(&maps, tid, "maps") && maps.n;

	rp_proc_link(&exe, tid, "exe");
	if (ok)
		rp_code_map_clear(map);
	for (struct rp_str rest = rp_buf_str(&maps); ok && rest.n;) {
		struct rp_memory_range range = parse_line(rp_str_cut(&rest, '\n'));

		if (range.executable && range.module.path.n)
			set_access(&range, &access, tid, rp_buf_str(&exe));
		rp_code_map_add(map, range);
	}
	rp_buf_free(&maps);
	rp_buf_free(&exe);
	rp_buf_free(&access);
	return ok;
}

struct rp_code_range *
rp_code_map_find(const struct rp_code_map *map, uint64_t address)
{
	size_t low = 0, high = map->ranges.n;

	while (low < high) {
		struct rp_code_range *range = &map->ranges.v[(low + high) / 2];

		if (address < range->start)
			high = (low + high) / 2;
		else if (address >= range->end)
			low = (low + high) / 2 + 1;
		else
			return range;
	}
	return NULL;
}

uint64_t
rp_code_map_translate(struct rp_code_map *map, struct rp_symbols *symbols, uint64_t address)
{
	struct rp_code_range *range = rp_code_map_find(map, address);

	if (!range || !range->module.path.n)
		return address;
	if (!range->place)
		range->place = rp_symbols_place(symbols, range->module);
	return range->place + (address - range->file_start);
}
