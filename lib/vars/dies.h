/* Small questions about DWARF entries. Attributes are also sought in an entry's origin. */
#ifndef VARS_DIES_H
#define VARS_DIES_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <rankpipe/buf.h>

/* Sets the Dwarf_Die CHILD to each child of *PARENT. */
#define RP_EACH_CHILD(child, parent)                                                               \
	for (int child##_end = dwarf_child(parent, &(child)); !child##_end;                        \
	     child##_end = dwarf_siblingof(&(child), &(child)))

bool rp_die_flag(Dwarf_Die *die, unsigned name);

/* A constant attribute, or OTHERWISE. */
int64_t rp_die_number(Dwarf_Die *die, unsigned name, int64_t otherwise);

/* The entry that an attribute refers to. TO may be DIE. */
bool rp_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *to);

/* The type of DIE, without typedefs and qualifiers. TYPE may be DIE. Fails for void. */
bool rp_die_plain_type(Dwarf_Die *die, Dwarf_Die *type);

bool rp_die_is_fortran(Dwarf_Die *die);

/* Whether it is declared in a header of the system or the compiler. */
bool rp_die_is_from_system(Dwarf_Die *die);

/* Adds the name of the type of VARIABLE, roughly as its language writes it. */
void rp_die_add_type_name(struct rp_buf *out, Dwarf_Die *variable);

#endif
