#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "symbol/scopes.h"
#include "symbol/symbols.h"

/* Above any real address, with room for any module. */
#define FIRST_PLACE (UINT64_C(1) << 60)
#define PLACE_SIZE (UINT64_C(1) << 40)

struct module {
	struct rp_str path, access;
	struct rp_arena *arena;
};

struct rp_symbols {
	Dwfl *dwfl;
	struct rp_table *modules, *answers;
	struct rp_arena arena;
	struct rp_buf path, place;
};

/* Every process has the same vDSO, so ours will do. Its section headers come last. */
static Elf *
open_vdso(struct rp_arena *arena)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0;

	return size ? elf_memory(memcpy(rp_arena_alloc(arena, size), image, size), size) : NULL;
}

static int
open_module(Dwfl_Module *handle, void **data, const char *name, Dwarf_Addr base, char **path,
            Elf **elf)
{
	const struct module *module = *data;
	int fd;

	(void)handle;
	(void)base;
	if (strcmp(name, "[vdso]") == 0) {
		*elf = open_vdso(module->arena);
		return -1;
	}
	/* Debugging information is also sought beside this path. */
	if ((fd = open(module->access.p, O_RDONLY | O_CLOEXEC)) >= 0)
		*path = rp_strdup(module->path);
	return fd;
}

static bool
is_linked_file_there(const char *path, const char *link)
{
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
	int directory = (int)(strlen(path) - strlen(basename(path)));
	bool found = *link == '/' && access(link, R_OK) == 0;

	for (size_t i = 0; !found && i < RP_COUNT(places); i++) {
		char *name =
		    rp_format("%s%.*s%s%s", places[i][0], directory, path, places[i][1], link);

		found = access(name, R_OK) == 0;
		free(name);
	}
	return found;
}

/* When libdw's own search fails, it loads a network client and its thirty libraries. */
static int
find_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
               const char *path, const char *link, GElf_Word crc, char **found)
{
	int fd = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc, found);

	if (fd < 0 && path && link && is_linked_file_there(path, link))
		fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc, found);
	return fd;
}

struct rp_symbols *
rp_symbols_create(void)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = open_module,
	                                         .find_debuginfo = find_debuginfo};
	struct rp_symbols *symbols = rp_alloc(1, sizeof(*symbols));

	unsetenv(
	    "DEBUGINFOD_URLS"); /* libdw would ask those servers, for minutes, from every node. */
	symbols->dwfl = dwfl_begin(&callbacks);
	symbols->modules = rp_table_create(sizeof(struct module));
	symbols->answers = rp_table_create(sizeof(struct rp_str));
	return symbols;
}

void
rp_symbols_destroy(struct rp_symbols *symbols)
{
	if (!symbols)
		return;
	dwfl_end(symbols->dwfl);
	rp_table_destroy(symbols->modules);
	rp_table_destroy(symbols->answers);
	rp_arena_free(&symbols->arena);
	rp_buf_free(&symbols->path);
	rp_buf_free(&symbols->place);
	free(symbols);
}

struct Dwfl *
rp_symbols_dwfl(struct rp_symbols *symbols)
{
	return symbols->dwfl;
}

uint64_t
rp_symbols_place(struct rp_symbols *symbols, struct rp_module wanted)
{
	bool fresh;
	struct module *module = rp_table_put(symbols->modules, wanted.identity, &fresh);
	uint64_t start = FIRST_PLACE + rp_table_index(module) * PLACE_SIZE;
	Dwfl_Module *handle;
	void **data;

	if (!fresh)
		return start;
	*module = (struct module){rp_arena_copy(&symbols->arena, wanted.path),
	                          rp_arena_copy(&symbols->arena, wanted.access), &symbols->arena};
	dwfl_report_begin_add(symbols->dwfl);
	handle = dwfl_report_module(symbols->dwfl, module->path.p, start, start + PLACE_SIZE / 2);
	if (dwfl_module_info(handle, &data, NULL, NULL, NULL, NULL, NULL, NULL))
		*data = module;
	dwfl_report_end(symbols->dwfl, NULL, NULL);
	return start;
}

uint64_t
rp_symbols_linked(struct rp_symbols *symbols, struct rp_module wanted, uint64_t address)
{
	uint64_t start = rp_symbols_place(symbols, wanted);
	Dwarf_Addr bias;

	if (!dwfl_module_getelf(dwfl_addrmodule(symbols->dwfl, start), &bias))
		return 0;
	return address + bias - start < PLACE_SIZE / 2 ? address + bias : 0;
}

/*
 * Adds the module and the offset that addr2line and objdump know. Returns the module, if its file
 * can be read.
 */
static Dwfl_Module *
add_offset(struct rp_symbols *symbols, struct rp_buf *out, uint64_t address)
{
	Dwfl_Module *module =
	    address >= FIRST_PLACE ? dwfl_addrmodule(symbols->dwfl, address) : NULL;
	Dwarf_Addr start = 0, bias;
	const char *path = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
	bool readable = path && dwfl_module_getelf(module, &bias);

	if (path)
		rp_buf_printf(out, "%s+0x%" PRIx64, basename(path),
		              address - (readable ? bias : start));
	else
		rp_buf_printf(out, "@%03" PRIx64, address & 0xfff);
	return readable ? module : NULL;
}

void
rp_symbols_add_site(struct rp_symbols *symbols, struct rp_buf *out, uint64_t address)
{
	Dwfl_Module *module;

	symbols->place.n = 0;
	module = add_offset(symbols, &symbols->place, address);
	if (!module || !rp_add_line(out, module, address - 1))
		rp_buf_add(out, rp_buf_str(&symbols->place));
}

static void
describe(struct rp_symbols *symbols, uint64_t address, bool return_address)
{
	Dwfl_Module *module;

	symbols->path.n = symbols->place.n = 0;
	if ((module = add_offset(symbols, &symbols->place, address)))
		rp_add_scopes(&symbols->path, module, address - return_address,
		              rp_buf_str(&symbols->place));
	else
		rp_path_add_raw(
		    &symbols->path,
		    (struct rp_frame){RP_STR(RP_UNNAMED), rp_buf_str(&symbols->place), {0}});
}

struct rp_str
rp_symbols_frames(struct rp_symbols *symbols, uint64_t address, bool return_address)
{
	uint64_t key[] = {address, return_address};
	bool fresh;
	struct rp_str *answer = rp_table_put(symbols->answers, RP_KEY(key), &fresh);

	if (fresh) {
		describe(symbols, address, return_address);
		*answer = rp_arena_copy(&symbols->arena, rp_buf_str(&symbols->path));
	}
	return *answer;
}
