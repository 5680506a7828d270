/* Opens programs and libraries with libdw, and remembers the frames at each address. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "calltree/system_code.h"
#include "symbol/function_table.h"
#include "symbol/scopes.h"
#include "symbol/symbols.h"

/* Above any real address, with room for any module. */
#define FIRST_PLACE (UINT64_C(1) << 60)
#define PLACE_SIZE (UINT64_C(1) << 40)

/*
 * How many addresses have their frames cached at a time. Each distinct text is kept once, for ever.
 */
enum { MOST_ANSWERS = 1 << 15 };

enum { ENTRY_CODE = 128 }; /* bytes */

struct module {
	struct rp_str path, access;
	struct rp_str file_name; /* the same by whichever link it was first asked for */
	ino_t inode;
	struct rp_arena *arena;
	Dwfl_Module *handle;
	bool is_system;

	/* Each is read when first needed. */
	struct rp_function_table *functions;
	struct rp_scopes *scopes;
	bool has_scopes;
};

enum question { AT_ADDRESS, BEFORE_ADDRESS, FOR_PROFILE, BARE };

struct rp_symbols {
	Dwfl *dwfl;
	struct rp_table *places;  /* by the identity that the caller gave */
	struct rp_table *modules; /* by file */
	struct rp_table *answers, *texts;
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
	struct stat st;
	int fd;

	(void)handle;
	(void)base;
	if (strcmp(name, "[vdso]") == 0) {
		*elf = open_vdso(module->arena);
		return -1;
	}
	/* A path through /proc stops working when the process ends. */
	if ((fd = open(module->access.p, O_RDONLY | O_CLOEXEC)) < 0 &&
	    stat(module->path.p, &st) == 0 && st.st_ino == module->inode)
		fd = open(module->path.p, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) /* Debugging information is also sought beside this path. */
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

	/* libdw would ask those servers, for minutes, from every node. */
	unsetenv("DEBUGINFOD_URLS");
	symbols->dwfl = dwfl_begin(&callbacks);
	symbols->modules = rp_table_create(sizeof(struct module));
	symbols->places = rp_table_create(sizeof(uint64_t));
	symbols->answers = rp_table_create(sizeof(struct rp_str));
	symbols->texts = rp_table_create(0);
	return symbols;
}

void
rp_symbols_destroy(struct rp_symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < rp_table_count(symbols->modules); i++) {
		struct module *module = rp_table_at(symbols->modules, i);

		rp_function_table_destroy(module->functions);
		rp_scopes_destroy(module->scopes);
	}
	dwfl_end(symbols->dwfl);
	rp_table_destroy(symbols->places);
	rp_table_destroy(symbols->texts);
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

static uint64_t
start_of(const struct module *module)
{
	return FIRST_PLACE + rp_table_index(module) * PLACE_SIZE;
}

static struct rp_str
file_name_of(struct rp_arena *arena, const char *path)
{
	char *real = realpath(path, NULL);
	struct rp_str name = rp_arena_copy(arena, rp_str_basename(rp_str(real ? real : path)));

	free(real);
	return name;
}

/* One file may be asked for under several identities. */
static uint64_t
add_module(struct rp_symbols *symbols, struct rp_module wanted)
{
	struct rp_str access = rp_arena_copy(&symbols->arena, wanted.access);
	struct stat st = {0};
	bool exists = stat(access.p, &st) == 0, fresh;
	uint64_t file[] = {st.st_dev, st.st_ino, (uint64_t)st.st_mtime};
	struct module *module =
	    rp_table_put(symbols->modules, exists ? RP_KEY(file) : wanted.identity, &fresh);
	uint64_t start = start_of(module);
	void **data;

	if (!fresh)
		return start;
	*module = (struct module){.path = rp_arena_copy(&symbols->arena, wanted.path),
	                          .access = access,
	                          .inode = exists ? st.st_ino : wanted.inode,
	                          .arena = &symbols->arena,
	                          .is_system = rp_code_owner_of(wanted.path) != RP_USER_CODE};
	module->file_name = file_name_of(&symbols->arena, module->path.p);
	dwfl_report_begin_add(symbols->dwfl);
	module->handle =
	    dwfl_report_module(symbols->dwfl, module->path.p, start, start + PLACE_SIZE / 2);
	if (dwfl_module_info(module->handle, &data, NULL, NULL, NULL, NULL, NULL, NULL))
		*data = module;
	dwfl_report_end(symbols->dwfl, NULL, NULL);
	return start;
}

uint64_t
rp_symbols_place(struct rp_symbols *symbols, struct rp_module wanted)
{
	uint64_t *place = rp_table_put(symbols->places, wanted.identity, NULL);

	return *place ? *place : (*place = add_module(symbols, wanted));
}

static struct module *
module_at(const struct rp_symbols *symbols, uint64_t address)
{
	uint64_t index = (address - FIRST_PLACE) / PLACE_SIZE;

	return index < rp_table_count(symbols->modules) ? rp_table_at(symbols->modules, index)
	                                                : NULL;
}

/* The module at ADDRESS, if its file can be read. */
static struct module *
readable_at(const struct rp_symbols *symbols, uint64_t address)
{
	struct module *module = module_at(symbols, address);
	Dwarf_Addr bias;

	return module && dwfl_module_getelf(module->handle, &bias) ? module : NULL;
}

static struct rp_function
function_at(struct module *module, uint64_t address)
{
	if (!module)
		return (struct rp_function){0};
	if (!module->functions)
		module->functions = rp_function_table_create(module->handle);
	return rp_function_at(module->functions, address);
}

static struct rp_scopes *
scopes_of(struct module *module)
{
	if (module && !module->has_scopes) {
		module->scopes = rp_scopes_create(module->handle);
		module->has_scopes = true;
	}
	return module ? module->scopes : NULL;
}

struct rp_scopes *
rp_symbols_user_scopes(struct rp_symbols *symbols, uint64_t address)
{
	struct module *module = readable_at(symbols, address);

	return module && !module->is_system ? scopes_of(module) : NULL;
}

uint64_t
rp_symbols_linked(struct rp_symbols *symbols, struct rp_module wanted, uint64_t address)
{
	uint64_t start = rp_symbols_place(symbols, wanted);
	Dwarf_Addr bias;

	if (!dwfl_module_getelf(module_at(symbols, start)->handle, &bias))
		return 0;
	return address + bias - start < PLACE_SIZE / 2 ? address + bias : 0;
}

/* The module's NAME and the offset that addr2line and objdump know. */
static struct rp_str
offset_text(struct rp_symbols *symbols, uint64_t address, struct rp_str name)
{
	const struct module *module = module_at(symbols, address);
	Dwarf_Addr bias;

	symbols->place.n = 0;
	if (module)
		rp_buf_printf(&symbols->place, "%.*s+0x%" PRIx64, RP_FMT(rp_str_basename(name)),
		              address - (dwfl_module_getelf(module->handle, &bias)
		                             ? bias
		                             : start_of(module)));
	else
		rp_buf_printf(&symbols->place, "@%03" PRIx64, address & 0xfff);
	return rp_buf_str(&symbols->place);
}

void
rp_symbols_add_site(struct rp_symbols *symbols, struct rp_buf *out, uint64_t address,
                    struct rp_str name)
{
	if (!rp_scopes_add_line(scopes_of(readable_at(symbols, address)), out, address - 1))
		rp_buf_add(out, offset_text(symbols, address, name));
}

/* Unpacking the C library's debugging information would cost more than all samples of a job. */
static struct rp_scopes *
scopes_for_profile(struct module *module)
{
	return module && !module->is_system ? scopes_of(module) : NULL;
}

static void
describe_for_profile(struct rp_symbols *symbols, uint64_t address, bool with_lines)
{
	struct module *module = readable_at(symbols, address);
	struct rp_function function = function_at(module, address);
	struct rp_str place = RP_STR("");

	if (module_at(symbols, address)) /* Code of no known function counts by the page. */
		place = offset_text(symbols, function.start ? function.start : address >> 12 << 12,
		                    module_at(symbols, address)->file_name);
	rp_scopes_add_frames(with_lines ? scopes_for_profile(module) : NULL, &symbols->path,
	                     address, function.symbol, place);
}

static void
describe(struct rp_symbols *symbols, uint64_t address, bool return_address)
{
	struct module *module = readable_at(symbols, address);
	const struct module *known = module_at(symbols, address);

	rp_scopes_add_frames(scopes_of(module), &symbols->path, address - return_address,
	                     function_at(module, address - return_address).symbol,
	                     offset_text(symbols, address, known ? known->path : RP_STR("")));
}

static struct rp_str
answer(struct rp_symbols *symbols, uint64_t address, enum question question)
{
	uint64_t key[] = {address, question};
	struct rp_str *frames;
	bool fresh;

	if (rp_table_count(symbols->answers) >= MOST_ANSWERS)
		rp_table_clear(symbols->answers);
	frames = rp_table_put(symbols->answers, RP_KEY(key), &fresh);
	if (!fresh)
		return *frames;
	symbols->path.n = 0;
	if (question == FOR_PROFILE || question == BARE)
		describe_for_profile(symbols, address, question == FOR_PROFILE);
	else
		describe(symbols, address, question == BEFORE_ADDRESS);
	return *frames =
	           rp_table_key(rp_table_put(symbols->texts, rp_buf_str(&symbols->path), NULL));
}

struct rp_str
rp_symbols_frames(struct rp_symbols *symbols, uint64_t address, bool return_address)
{
	return answer(symbols, address, return_address ? BEFORE_ADDRESS : AT_ADDRESS);
}

struct rp_str
rp_symbols_bare_frame(struct rp_symbols *symbols, uint64_t address, bool return_address)
{
	return answer(symbols, address - return_address, BARE);
}

/* Without lines, all addresses of a function have one answer. */
struct rp_str
rp_symbols_profile_frames(struct rp_symbols *symbols, uint64_t address, bool return_address)
{
	struct module *module = readable_at(symbols, address -= return_address);
	uint64_t start;

	if (module && !return_address && !scopes_for_profile(module) &&
	    (start = function_at(module, address).start))
		address = start;
	return answer(symbols, address, FOR_PROFILE);
}

uint64_t
rp_symbols_function_start(struct rp_symbols *symbols, uint64_t address)
{
	return function_at(readable_at(symbols, address), address).start;
}

bool
rp_symbols_is_at_entry(struct rp_symbols *symbols, uint64_t address)
{
	const struct module *module = readable_at(symbols, address);
	GElf_Ehdr header;
	Dwarf_Addr bias;

	return module && gelf_getehdr(dwfl_module_getelf(module->handle, &bias), &header) &&
	       rp_str_among(rp_str_basename(module->path), "ld-linux* ld-2*") &&
	       address - bias - header.e_entry < ENTRY_CODE;
}

struct Dwarf_Frame_s *
rp_symbols_unwind_row(struct rp_symbols *symbols, uint64_t address)
{
	const struct module *module = readable_at(symbols, address);
	Dwarf_Frame *row;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi;

	if (!module)
		return NULL;
	if ((cfi = dwfl_module_eh_cfi(module->handle, &bias)) &&
	    dwarf_cfi_addrframe(cfi, address - bias, &row) == 0)
		return row;
	if (!module->is_system && (cfi = dwfl_module_dwarf_cfi(module->handle, &bias)) &&
	    dwarf_cfi_addrframe(cfi, address - bias, &row) == 0)
		return row;
	return NULL;
}
