/* Finds weak references by the relocations of the loaded modules. */
#include <errno.h>
#include <link.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/probe.h"
#include "wrappers/weak_symbols.h"

/* Symbols are looked up between the passes, since that takes the loader's other lock. */
enum { A_PASS = 64 };

struct reference {
	const char *name;
	void **slot;
	bool read_only;
};

struct pass {
	size_t skip, count;
	struct reference found[A_PASS];
};

struct module {
	const ElfW(Rela) * relocations;
	size_t count, relative; /* the second come first, and have no symbol */
	const ElfW(Sym) * symbols;
	const char *names;
	uintptr_t read_only, read_only_end;
};

/* The linker defines both. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

static uintptr_t
page_of(uintptr_t address)
{
	return address & -(uintptr_t)getpagesize();
}

/* On most processors the loader has added the base to the addresses in the dynamic section. */
static void
read_dynamic(struct module *module, const ElfW(Dyn) * entry, uintptr_t base)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		const void *address =
		    (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));

		if (entry->d_tag == DT_RELA)
			module->relocations = address;
		else if (entry->d_tag == DT_RELASZ)
			module->count = entry->d_un.d_val / sizeof(ElfW(Rela));
		else if (entry->d_tag == DT_RELACOUNT)
			module->relative = entry->d_un.d_val;
		else if (entry->d_tag == DT_SYMTAB)
			module->symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			module->names = address;
	}
}

static struct module
read_module(const struct dl_phdr_info *info)
{
	struct module module = {0};

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *part = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + part->p_vaddr;

		if (part->p_type == PT_DYNAMIC)
			read_dynamic(&module, (const void *)start, info->dlpi_addr);
		if (part->p_type == PT_GNU_RELRO) {
			module.read_only = page_of(start);
			module.read_only_end = page_of(start + part->p_memsz);
		}
	}
	if (!module.relocations || !module.symbols || !module.names)
		module.count = 0;
	return module;
}

static bool
is_wrapper(const char *name, void *const *slot)
{
	return (strncasecmp(name, "MPI", 3) == 0 || strncmp(name, "PMPI", 4) == 0) &&
	       (const char *)*slot >= __ehdr_start && (const char *)*slot < _etext;
}

static int
search_module(struct dl_phdr_info *info, size_t size, void *context)
{
	struct module module = read_module(info);
	struct pass *pass = context;

	(void)size;
	for (size_t i = module.relative; i < module.count && pass->count < A_PASS; i++) {
		const ElfW(Sym) *symbol =
		    &module.symbols[ELF64_R_SYM(module.relocations[i].r_info)];
		uintptr_t slot = info->dlpi_addr + module.relocations[i].r_offset;
		const char *name = module.names + symbol->st_name;

		if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF ||
		    !is_wrapper(name, (void **)slot))
			continue;
		if (pass->skip)
			pass->skip--;
		else
			pass->found[pass->count++] = (struct reference){
			    name, (void **)slot,
			    slot >= module.read_only && slot < module.read_only_end};
	}
	return pass->count == A_PASS;
}

static bool
unbind(struct reference reference)
{
	void *page = (void *)page_of((uintptr_t)reference.slot);

	if (rp_next_symbol(reference.name) ||
	    (reference.read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0))
		return false;
	*reference.slot = NULL;
	if (reference.read_only)
		mprotect(page, 1, PROT_READ);
	return true;
}

__attribute__((constructor)) void
rp_unbind_weak_symbols(void)
{
	struct pass pass = {.count = A_PASS};
	size_t kept = 0;
	int saved = errno;

	while (pass.count == A_PASS) {
		pass.skip = kept;
		pass.count = 0;
		dl_iterate_phdr(search_module, &pass);
		for (size_t i = 0; i < pass.count; i++)
			kept += !unbind(pass.found[i]);
	}
	errno = saved;
}
