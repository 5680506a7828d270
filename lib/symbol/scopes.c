/* Functions, inlined functions and lines, from a module's debugging information. */
#include <dwarf.h>

#include "base/alloc.h"
#include "base/demangle.h"
#include "base/hashtable.h"
#include "symbol/scopes.h"

#define CALL_OPERATOR "operator()"

/* A piece of the code of a compilation unit or a function. */
struct range {
	Dwarf_Addr start, end;
	Dwarf_Off entry;
};

typedef RP_ARRAY(struct range) ranges;

struct rp_scopes {
	Dwarf *dwarf;
	Dwarf_Addr bias;
	ranges units; /* read when libdw's own index fails */
	bool has_units;
	struct rp_table *functions; /* the ranges in a unit, by its offset */
};

struct rp_scopes *
rp_scopes_create(Dwfl_Module *module)
{
	struct rp_scopes *scopes = rp_alloc(1, sizeof(*scopes));

	if (!(scopes->dwarf = dwfl_module_getdwarf(module, &scopes->bias))) {
		free(scopes);
		return NULL;
	}
	scopes->functions = rp_table_create(sizeof(ranges));
	return scopes;
}

void
rp_scopes_destroy(struct rp_scopes *scopes)
{
	if (!scopes)
		return;
	for (size_t i = 0; i < rp_table_count(scopes->functions); i++)
		free(((ranges *)rp_table_at(scopes->functions, i))->v);
	rp_table_destroy(scopes->functions);
	free(scopes->units.v);
	free(scopes);
}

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

/* The linker moves the ranges of code that it has dropped to address 0. */
static int
add_ranges(Dwarf_Die *die, void *context)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start && start < end)
			*RP_PUSH(*(ranges *)context) =
			    (struct range){start, end, dwarf_dieoffset(die)};
	return DWARF_CB_OK;
}

/* Of several that are equal, as for an inline function that many units define, the first is last.
 */
static int
compare_ranges(const void *a, const void *b, void *unused)
{
	const struct range *x = a, *y = b;

	(void)unused;
	return x->start != y->start ? RP_COMPARE(x->start, y->start)
	                            : RP_COMPARE(y->entry, x->entry);
}

static bool
find_in(Dwarf *dwarf, const ranges *sorted, Dwarf_Addr pc, Dwarf_Die *die)
{
	size_t low = 0, high = sorted->n;

	while (low < high)
		if (sorted->v[(low + high) / 2].start <= pc)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low && pc < sorted->v[low - 1].end &&
	       dwarf_offdie(dwarf, sorted->v[low - 1].entry, die);
}

/* clang writes no index of address ranges, so each unit may have to be asked. */
static bool
find_unit(struct rp_scopes *scopes, Dwarf_Addr pc, Dwarf_Die *unit)
{
	Dwarf_CU *next = NULL;

	if (dwarf_addrdie(scopes->dwarf, pc, unit))
		return true;
	if (!scopes->has_units) {
		while (dwarf_get_units(scopes->dwarf, next, &next, NULL, NULL, unit, NULL) == 0)
			add_ranges(unit, &scopes->units);
		rp_sort(scopes->units.v, scopes->units.n, sizeof(struct range), compare_ranges,
		        NULL);
		scopes->has_units = true;
	}
	return find_in(scopes->dwarf, &scopes->units, pc, unit);
}

/* dwarf_getscopes would miss functions in Fortran modules and in other functions. */
static bool
find_function(struct rp_scopes *scopes, Dwarf_Die *unit, Dwarf_Addr pc, Dwarf_Die *function)
{
	Dwarf_Off offset = dwarf_dieoffset(unit);
	bool fresh;
	ranges *functions = rp_table_put(scopes->functions, RP_KEY(offset), &fresh);

	Dwarf_Die split;
	uint8_t type;

	/* With -gsplit-dwarf the functions are in a .dwo file. */
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton && split.cu)
		unit = &split;
	if (fresh) {
		dwarf_getfuncs(unit, add_ranges, functions, 0);
		rp_sort(functions->v, functions->n, sizeof(struct range), compare_ranges, NULL);
	}
	return find_in(dwarf_cu_getdwarf(unit->cu), functions, pc, function);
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

bool
rp_scopes_function(struct rp_scopes *scopes, Dwarf_Addr address, Dwarf_Die *function,
                   Dwarf_Addr *linked)
{
	Dwarf_Die unit;

	*linked = scopes ? address - scopes->bias : 0;
	return scopes && find_unit(scopes, *linked, &unit) &&
	       find_function(scopes, &unit, *linked, function);
}

bool
rp_unit_is_fortran(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

/* Prefers a symbol that can be demangled, and then the plain name, if there is one. */
static void
set_name(struct rp_buf *name, const char *symbol, const char *plain)
{
	struct rp_str text = rp_str(symbol ? symbol : "");

	name->n = 0;
	text = rp_str_cut(&text, '@');
	if (!rp_demangle(name, text))
		rp_buf_add(name, plain ? rp_str(plain) : text.n ? text : RP_STR(RP_UNNAMED));
}

/* The name of the innermost class or function around a function's declaration, or NULL. */
static const char *
enclosing_name(Dwarf_Die function)
{
	static const unsigned links[] = {DW_AT_abstract_origin, DW_AT_specification};
	const char *enclosing = NULL, *name;
	Dwarf_Attribute attribute;
	Dwarf_Die scope, next;
	Dwarf_Off wanted;

	for (size_t i = 0; i < RP_COUNT(links); i++)
		dwarf_formref_die(dwarf_attr(&function, links[i], &attribute), &function);
	wanted = dwarf_dieoffset(&function);
	if (!dwarf_diecu(&function, &scope, NULL, NULL))
		return NULL;
	while (dwarf_child(&scope, &scope) == 0) {
		while (dwarf_siblingof(&scope, &next) == 0 && dwarf_dieoffset(&next) <= wanted)
			scope = next;
		if (dwarf_dieoffset(&scope) == wanted)
			return enclosing;
		if ((name = string_of(&scope, DW_AT_name)) && strcmp(name, CALL_OPERATOR) != 0)
			enclosing = name;
	}
	return NULL;
}

/* All lambdas have the same plain name, and often no other. */
static void
set_inlined_name(struct rp_buf *name, Dwarf_Die *inlined)
{
	const char *enclosing;

	set_name(name, string_of(inlined, DW_AT_linkage_name), string_of(inlined, DW_AT_name));
	if (rp_str_is(rp_buf_str(name), CALL_OPERATOR) && (enclosing = enclosing_name(*inlined))) {
		name->n = 0;
		rp_buf_printf(name, "%s::" CALL_OPERATOR, enclosing);
	}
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

void
rp_scopes_add_frames(struct rp_scopes *scopes, struct rp_buf *path, Dwarf_Addr address,
                     const char *symbol, struct rp_str place)
{
	Dwarf_Addr pc = scopes ? address - scopes->bias : 0;
	struct rp_buf name = {0};
	Dwarf_Line *line = NULL;
	Dwarf_Die unit, scope;
	bool found = false;
	int number = 0;

	if (scopes && find_unit(scopes, pc, &unit)) {
		found = find_function(scopes, &unit, pc, &scope);
		line = dwarf_getsrc_die(&unit, pc);
		dwarf_lineno(line, &number);
	}
	set_name(&name, symbol,
	         found && (!symbol || rp_unit_is_fortran(&unit)) ? string_of(&scope, DW_AT_name)
	                                                         : NULL);
	while (found && descend(&scope, pc)) {
		add_frame(path, &name, call_file(&unit, &scope), number_of(&scope, DW_AT_call_line),
		          place);
		set_inlined_name(&name, &scope);
	}
	add_frame(path, &name, dwarf_linesrc(line, NULL, NULL), (Dwarf_Word)number, place);
	rp_buf_free(&name);
}

bool
rp_scopes_add_line(struct rp_scopes *scopes, struct rp_buf *out, Dwarf_Addr address)
{
	Dwarf_Die unit;
	Dwarf_Line *line = scopes && find_unit(scopes, address - scopes->bias, &unit)
	                       ? dwarf_getsrc_die(&unit, address - scopes->bias)
	                       : NULL;
	const char *file = dwarf_linesrc(line, NULL, NULL);
	int number = 0;

	if (!file || dwarf_lineno(line, &number) != 0 || !number)
		return false;
	rp_buf_printf(out, "%s:%d", basename(file), number);
	return true;
}
