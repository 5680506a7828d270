#include <dwarf.h>

#include "base/demangle.h"
#include "symbol/scopes.h"

struct search {
	Dwarf_Addr pc;
	Dwarf_Die function;
	bool found;
};

static const char *
string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word
number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* clang writes no index of address ranges, so each unit may have to be asked. */
static bool
find_unit(Dwarf *dwarf, Dwarf_Addr pc, Dwarf_Die *unit)
{
	Dwarf_CU *next = NULL;

	if (dwarf_addrdie(dwarf, pc, unit))
		return true;
	while (dwarf_get_units(dwarf, next, &next, NULL, NULL, unit, NULL) == 0)
		if (dwarf_haspc(unit, pc) > 0)
			return true;
	return false;
}

/* dwarf_getscopes would miss functions in Fortran modules and in other functions. */
static int
try_function(Dwarf_Die *function, void *context)
{
	struct search *search = context;

	search->function = *function;
	search->found = dwarf_haspc(function, search->pc) > 0;
	return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Moves SCOPE on to the next function that is inlined at PC. */
static bool
descend(Dwarf_Die *scope, Dwarf_Addr pc)
{
	while (dwarf_child(scope, scope) == 0) {
		while (dwarf_haspc(scope, pc) <= 0)
			if (dwarf_siblingof(scope, scope) != 0)
				return false;
		if (dwarf_tag(scope) == DW_TAG_inlined_subroutine)
			return true;
	}
	return false;
}

static bool
is_fortran(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

/* A symbol that demangles says most; else the plain name is better, if there is one. */
static void
set_name(struct rp_buf *name, const char *symbol, const char *plain)
{
	struct rp_str text = rp_str(symbol ? symbol : "");

	name->n = 0;
	text = rp_str_cut(&text, '@');
	if (!rp_demangle(name, text))
		rp_buf_add(name, plain ? rp_str(plain) : text.n ? text : RP_STR(RP_UNNAMED));
}

static void
add_frame(struct rp_buf *path, const struct rp_buf *name, const char *file, Dwarf_Word line,
          struct rp_str place)
{
	struct rp_buf text = {0};

	if (file && line)
		rp_buf_printf(&text, "%s:%llu", basename(file), (unsigned long long)line);
	rp_path_add_raw(
	    path, (struct rp_frame){rp_buf_str(name), text.n ? rp_buf_str(&text) : place, {0}});
	rp_buf_free(&text);
}

static const char *
call_file(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Files *files;
	size_t count;

	return dwarf_getsrcfiles(unit, &files, &count) == 0
	           ? dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL)
	           : NULL;
}

/* A symbol without a size may be far from an address in stripped code. */
static const char *
symbol_at(Dwfl_Module *module, Dwarf_Addr address)
{
	GElf_Off offset;
	GElf_Sym symbol;
	const char *name =
	    dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);

	return name && offset < symbol.st_size ? name : NULL;
}

void
rp_add_scopes(struct rp_buf *path, Dwfl_Module *module, Dwarf_Addr address, struct rp_str place)
{
	const char *symbol = symbol_at(module, address);
	Dwarf_Addr bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	struct search search = {.pc = address - bias};
	struct rp_buf name = {0};
	Dwarf_Line *line = NULL;
	Dwarf_Die unit;
	int number = 0;

	if (dwarf && find_unit(dwarf, search.pc, &unit)) {
		dwarf_getfuncs(&unit, try_function, &search, 0);
		line = dwarf_getsrc_die(&unit, search.pc);
		dwarf_lineno(line, &number);
	}
	set_name(&name, symbol,
	         search.found && (!symbol || is_fortran(&unit))
	             ? string_of(&search.function, DW_AT_name)
	             : NULL);
	for (Dwarf_Die *scope = &search.function; search.found && descend(scope, search.pc);) {
		add_frame(path, &name, call_file(&unit, scope), number_of(scope, DW_AT_call_line),
		          place);
		set_name(&name, string_of(scope, DW_AT_linkage_name), string_of(scope, DW_AT_name));
	}
	add_frame(path, &name, dwarf_linesrc(line, NULL, NULL), (Dwarf_Word)number, place);
	rp_buf_free(&name);
}

bool
rp_add_line(struct rp_buf *out, Dwfl_Module *module, Dwarf_Addr address)
{
	Dwarf_Addr bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	Dwarf_Die unit;
	Dwarf_Line *line = dwarf && find_unit(dwarf, address - bias, &unit)
	                       ? dwarf_getsrc_die(&unit, address - bias)
	                       : NULL;
	const char *file = dwarf_linesrc(line, NULL, NULL);
	int number = 0;

	if (!file || dwarf_lineno(line, &number) != 0 || !number)
		return false;
	rp_buf_printf(out, "%s:%d", basename(file), number);
	return true;
}
