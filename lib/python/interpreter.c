/* Finds the interpreter in an ELF file, and tells its version. */
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "python/interpreter.h"

enum symbol {
	RUNTIME,
	EVAL,
	OLD_EVAL,
	VERSION,
	SINCE_3_10,
	SINCE_3_9,
	FREE_THREADED,
	TRACE_REFS,
	SYMBOLS
};

static const char *const symbol_names[SYMBOLS] = {"_PyRuntime",
                                                  "_PyEval_EvalFrameDefault",
                                                  "PyEval_EvalFrameEx",
                                                  "Py_Version",
                                                  "PyIter_Send",
                                                  "PyCMethod_New",
                                                  "_Py_MergeZeroLocalRefcount",
                                                  "_Py_ForgetReference"};

struct found {
	uint64_t address[SYMBOLS], eval_size; /* as linked; 0 if absent */
	uint64_t first_byte;
	bool has_runtime_section;
};

static void
search_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct found *found)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
		                       ? NULL
		                       : elf_strptr(elf, header->sh_link, symbol.st_name);

		if (!name || strncmp(name + (*name == '_'), "Py", 2) != 0)
			continue;
		for (int wanted = 0; wanted < SYMBOLS; wanted++)
			if (strcmp(name, symbol_names[wanted]) == 0)
				found->address[wanted] = symbol.st_value;
		if (strcmp(name, symbol_names[EVAL]) == 0)
			found->eval_size = symbol.st_size;
	}
}

static void
search_sections(Elf *elf, GElf_Word type, struct found *found)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
		    gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (name && header.sh_type == type)
			search_symbols(elf, section, &header, found);
		if (name && strcmp(name, ".PyRuntime") == 0 && !found->address[RUNTIME]) {
			found->address[RUNTIME] = header.sh_addr;
			found->has_runtime_section = true;
		}
	}
}

/* Extension modules need the interpreter's symbols, so even a stripped file has them as a rule. */
static bool
search_file(const char *path, struct found *found)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf;
	GElf_Phdr segment;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (gelf_getclass(elf) == ELFCLASS64) {
		search_sections(elf, SHT_DYNSYM, found);
		if (!found->address[EVAL])
			search_sections(elf, SHT_SYMTAB, found);
		for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
			if (segment.p_type == PT_LOAD) {
				found->first_byte = segment.p_vaddr - segment.p_offset;
				break;
			}
	}
	elf_end(elf);
	close(fd);
	return true;
}

/* PY_VERSION_HEX. Before 3.11 no variable holds it, and the functions that a version added tell. */
static uint64_t
version_of(const struct rp_target *target, const struct found *found, uint64_t bias)
{
	uint64_t runtime = found->address[RUNTIME] + bias;
	char cookie[8];

	if (found->address[VERSION])
		return rp_target_word(target, found->address[VERSION] + bias);
	if (found->address[RUNTIME] && rp_target_read(target, runtime, cookie, sizeof(cookie)) &&
	    memcmp(cookie, "xdebugpy", sizeof(cookie)) == 0)
		return rp_target_word(target, runtime + RP_PY_DEBUG_VERSION);
	return found->address[SINCE_3_10] ? 0x030a00f0 : found->address[SINCE_3_9] ? 0x030900f0 : 0;
}

static struct rp_python *
refuse(struct rp_python_file file, bool warn, const char *why)
{
	static bool warned;
	int first, last;

	rp_python_known_versions(&first, &last);
	if (warn && !warned)
		rp_warn("%s %s, so stacks have native frames only; Python frames need a release of "
		        "CPython 3.%d to 3.%d with the GIL",
		        file.path, why, first, last);
	warned |= warn;
	return NULL;
}

static struct rp_python *
refuse_version(struct rp_python_file file, bool warn, uint64_t version, const char *build)
{
	char *why = version ? rp_format("is %sPython %d.%d", build, (int)(version >> 24 & 0xff),
	                                (int)(version >> 16 & 0xff))
	                    : rp_format("is an old or unknown version of Python");

	refuse(file, warn, why);
	free(why);
	return NULL;
}

/* From 3.13 on, bug-fix releases move the roots, and the runtime says where they are. */
static void
find_roots(struct rp_python *self)
{
	struct rp_python_roots told = self->layout.debug_offsets;

	if (told.interpreters)
		self->layout.roots = (struct rp_python_roots){
		    (uint16_t)rp_target_word(&self->target, self->runtime + told.interpreters),
		    (uint16_t)rp_target_word(&self->target, self->runtime + told.next),
		    (uint16_t)rp_target_word(&self->target, self->runtime + told.threads),
		    (uint16_t)rp_target_word(&self->target, self->runtime + told.sysdict)};
}

bool
rp_python_is_library(struct rp_str path)
{
	/* libpython3.so only points to the real one. */
	return rp_str_among(rp_str_basename(path), "libpython2.* libpython3.*") &&
	       !rp_str_ends(path, "/libpython3.so");
}

struct rp_python *
rp_python_open(struct rp_target target, struct rp_python_file file, bool warn)
{
	enum { RELEASE_CANDIDATE = 0xc0 };
	const struct rp_python_layout *layout;
	struct found found = {0};
	struct rp_python *self;
	uint64_t bias, version;

	if (!search_file(file.access, &found))
		return rp_python_is_library(rp_str(file.path))
		           ? refuse(file, warn, "cannot be opened")
		           : NULL;
	if (!found.address[EVAL] && !found.address[OLD_EVAL] && !found.has_runtime_section)
		return NULL;
	bias = file.start - found.first_byte;
	version = version_of(&target, &found, bias);
	layout = version >> 24 == 3 ? rp_python_layout_of((int)(version >> 16 & 0xff)) : NULL;
	if (!layout || !found.address[RUNTIME])
		return refuse_version(file, warn, version, "");
	if ((version & 0xf0) < RELEASE_CANDIDATE)
		return refuse_version(file, warn, version, "an alpha or beta of ");
	if (found.address[FREE_THREADED] ||
	    (layout->debug_offsets.interpreters &&
	     rp_target_word(&target, found.address[RUNTIME] + bias + RP_PY_DEBUG_FREE_THREADED)))
		return refuse_version(file, warn, version, "free-threaded ");
	if (found.address[TRACE_REFS] && !layout->debug_offsets.interpreters)
		return refuse_version(file, warn, version, "a Py_TRACE_REFS build of ");
	self = rp_alloc(1, sizeof(*self));
	*self =
	    (struct rp_python){.target = target,
	                       .layout = *layout,
	                       .runtime = found.address[RUNTIME] + bias,
	                       .start = file.start,
	                       .end = file.end,
	                       .eval_start = found.address[EVAL] + bias,
	                       .eval_end = found.address[EVAL] + bias + found.eval_size,
	                       .shares_file = !rp_str_among(rp_str_basename(rp_str(file.path)),
	                                                    "python* libpython* platform-python*")};
	find_roots(self);
	return self;
}

void
rp_python_close(struct rp_python *python)
{
	if (!python)
		return;
	rp_table_destroy(python->locations);
	rp_arena_free(&python->arena);
	free(python);
}

bool
rp_python_owns(const struct rp_python *python, uint64_t pc)
{
	if (!python)
		return false;
	return python->shares_file ? pc >= python->eval_start && pc < python->eval_end
	                           : pc >= python->start && pc < python->end;
}
