/* Attributes of DWARF entries, and the names of types. */
#include "vars/dies.h"
#include "base/alloc.h"
#include "symbol/scopes.h"

enum { DEEPEST_TYPE = 16, LONGEST_TYPE_NAME = 80 };

bool
rp_die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

int64_t
rp_die_number(Dwarf_Die *die, unsigned name, int64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0
	           ? (int64_t)number
	           : otherwise;
}

bool
rp_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), to) != NULL;
}

bool
rp_die_plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
	if (!rp_die_follow(die, DW_AT_type, type) || dwarf_peel_type(type, type) != 0)
		return false;
	rp_die_follow(type, DW_AT_signature, type);
	return true;
}

bool
rp_die_is_fortran(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) && rp_unit_is_fortran(&unit);
}

/* The dwarf_decl_file of elfutils 0.188 aborts on the entries of a .dwo file. */
static const char *
declaring_file(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
	    dwarf_cu_info(attribute.cu, NULL, NULL, &unit, NULL, NULL, NULL, NULL) != 0 ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

bool
rp_die_is_from_system(Dwarf_Die *die)
{
	const char *file = declaring_file(die);

	return file && (rp_str_among(rp_str(file), "/usr/include/* /usr/lib/*") ||
	                strstr(file, "/include/c++/") || strstr(file, "<built-in>"));
}

static void
add_dimensions(struct rp_buf *after, Dwarf_Die *array)
{
	bool is_fortran = rp_die_is_fortran(array);
	const char *separator = "(";
	Dwarf_Die range;

	RP_EACH_CHILD (range, array) {
		int64_t last = rp_die_number(&range, DW_AT_upper_bound, INT32_MIN);
		int64_t count =
		    rp_die_number(&range, DW_AT_count,
		                  last + 1 - rp_die_number(&range, DW_AT_lower_bound, is_fortran));

		rp_buf_adds(after, is_fortran ? separator : "[");
		if (count > 0)
			rp_buf_add_number(after, count);
		rp_buf_adds(after, !is_fortran ? "]" : count > 0 ? "" : ":");
		separator = ",";
	}
	rp_buf_adds(after, is_fortran ? ")" : "");
}

static const char *
name_of_unnamed(int tag)
{
	switch (tag) {
	case DW_TAG_string_type:
		return "character";
	case DW_TAG_subroutine_type:
		return "function";
	case DW_TAG_enumeration_type:
		return "enum";
	case DW_TAG_union_type:
		return "union";
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return "struct";
	default:
		return NULL;
	}
}

void
rp_die_add_type_name(struct rp_buf *out, Dwarf_Die *variable)
{
	struct rp_buf marks = {0}, dimensions = {0};
	const char *name = NULL;
	Dwarf_Die type = *variable;
	bool is_const = false;

	for (int depth = 0;
	     !name && depth < DEEPEST_TYPE && rp_die_follow(&type, DW_AT_type, &type); depth++) {
		int tag = dwarf_tag(&type);

		if (!(name = dwarf_diename(&type)))
			name = name_of_unnamed(tag);
		if (tag == DW_TAG_array_type)
			add_dimensions(&dimensions, &type);
		if (tag == DW_TAG_const_type)
			is_const = true;
		if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
		    tag == DW_TAG_rvalue_reference_type) {
			rp_buf_adds(&marks, tag == DW_TAG_pointer_type ? "*" : "&");
			is_const = false;
		}
	}
	name = name ? name : "void";
	rp_buf_printf(out, "%s%.*s%s%s%s%s",
	              is_const && !rp_die_is_fortran(variable) ? "const " : "", LONGEST_TYPE_NAME,
	              name, strlen(name) > LONGEST_TYPE_NAME ? "..." : "", marks.n ? " " : "",
	              rp_buf_cstr(&marks), rp_buf_cstr(&dimensions));
	rp_buf_free(&marks);
	rp_buf_free(&dimensions);
}
