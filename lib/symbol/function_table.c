/* A sorted table of a module's functions: libdw would search all symbols for each address. */
#include <dwarf.h>

#include "base/alloc.h"
#include "symbol/function_table.h"

/* A function with several entry points has symbols that lie inside others. */
enum { MOST_NESTED = 16 };

struct symbol {
	uint64_t start;
	const char *name;
	uint32_t size;
	uint32_t preference; /* among aliases: global before weak before local, then the first */
};

/* An entry of the search table in .eh_frame_hdr. Both count from the start of that section. */
struct unwind_entry {
	int32_t function, description;
};

struct rp_function_table {
	RP_ARRAY(struct symbol) symbols;
	const struct unwind_entry *entries;
	size_t entry_count;
	uint64_t entry_base;
	Dwarf_CFI *cfi;
	Dwarf_Addr cfi_bias;
};

static int
compare_symbols(const void *a, const void *b, void *unused)
{
	const struct symbol *x = a, *y = b;

	(void)unused;
	return x->start != y->start ? RP_COMPARE(x->start, y->start)
	                            : RP_COMPARE(x->preference, y->preference);
}

/* A symbol without a size may be far from an address in stripped code, so it is left out. */
static void
read_symbols(struct rp_function_table *table, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr start;
		GElf_Word section;
		const char *name =
		    dwfl_module_getsym_info(module, i, &symbol, &start, &section, NULL, NULL);
		unsigned type, binding;

		if (!name || !*name || !symbol.st_size || section == SHN_UNDEF)
			continue;
		type = GELF_ST_TYPE(symbol.st_info);
		binding = GELF_ST_BIND(symbol.st_info);
		if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE)
			*RP_PUSH(table->symbols) = (struct symbol){
			    start, name, (uint32_t)RP_MIN(symbol.st_size, UINT32_MAX),
			    (uint32_t)(binding == STB_GLOBAL) << 31 |
			        (uint32_t)(binding == STB_WEAK) << 30 | (uint32_t)(count - i)};
	}
	rp_sort(table->symbols.v, table->symbols.n, sizeof(struct symbol), compare_symbols, NULL);
}

/* Every linker writes the table in this one encoding. */
static void
find_unwind_entries(struct rp_function_table *table, Dwfl_Module *module)
{
	static const unsigned char encoding[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	                                         DW_EH_PE_udata4,
	                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
	enum { COUNT_AT = 8, ENTRIES_AT = 12 };
	Dwarf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	size_t size = 0;
	const char *file = elf_rawfile(elf, &size);
	GElf_Phdr part;
	uint32_t count;

	for (int i = 0; file && gelf_getphdr(elf, i, &part); i++) {
		if (part.p_type != PT_GNU_EH_FRAME || size < ENTRIES_AT ||
		    part.p_offset > size - ENTRIES_AT || part.p_offset % 4 ||
		    memcmp(file + part.p_offset, encoding, sizeof(encoding)) != 0)
			continue;
		memcpy(&count, file + part.p_offset + COUNT_AT, sizeof(count));
		table->entries = (const void *)(file + part.p_offset + ENTRIES_AT);
		table->entry_count =
		    RP_MIN(count, (size - part.p_offset - ENTRIES_AT) / sizeof(*table->entries));
		table->entry_base = part.p_vaddr + bias;
		table->cfi = dwfl_module_eh_cfi(module, &table->cfi_bias);
	}
}

struct rp_function_table *
rp_function_table_create(Dwfl_Module *module)
{
	struct rp_function_table *table = rp_alloc(1, sizeof(*table));

	read_symbols(table, module);
	find_unwind_entries(table, module);
	return table;
}

void
rp_function_table_destroy(struct rp_function_table *table)
{
	if (table)
		free(table->symbols.v);
	free(table);
}

static const struct symbol *
symbol_at(const struct rp_function_table *table, uint64_t address)
{
	size_t low = 0, high = table->symbols.n;

	while (low < high)
		if (table->symbols.v[(low + high) / 2].start <= address)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	for (size_t i = low; i-- > 0 && low - i <= MOST_NESTED;)
		if (address - table->symbols.v[i].start < table->symbols.v[i].size)
			return &table->symbols.v[i];
	return NULL;
}

static uint64_t
start_by_unwind_tables(const struct rp_function_table *table, uint64_t address)
{
	int64_t offset = (int64_t)(address - table->entry_base);
	size_t low = 0, high = table->entry_count;
	Dwarf_Frame *frame;

	while (low < high)
		if (table->entries[(low + high) / 2].function <= offset)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	if (!low || dwarf_cfi_addrframe(table->cfi, address - table->cfi_bias, &frame) != 0)
		return 0;
	free(frame);
	return table->entry_base + (uint64_t)(int64_t)table->entries[low - 1].function;
}

struct rp_function
rp_function_at(const struct rp_function_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_at(table, address);

	return symbol ? (struct rp_function){symbol->start, symbol->name}
	              : (struct rp_function){start_by_unwind_tables(table, address), NULL};
}
