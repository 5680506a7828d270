/* Reads DWARF 5's call sites, and the GNU extension that they came from. */
#include "vars/call_site.h"

enum { DEEPEST_SCOPE = 256 };

static bool
is_call_site(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

static bool
callee_of(Dwarf_Die *site, Dwarf_Die *callee)
{
	return rp_die_follow(site, DW_AT_call_origin, callee) ||
	       rp_die_follow(site, DW_AT_abstract_origin, callee);
}

static bool
returns_to(Dwarf_Die *site, Dwarf_Addr address)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr pc;

	return (dwarf_attr(site, DW_AT_call_return_pc, &attribute) ||
	        dwarf_attr(site, DW_AT_low_pc, &attribute)) &&
	       dwarf_formaddr(&attribute, &pc) == 0 && pc == address;
}

/* A tail call to the user's code may have led back to the function, with other arguments. */
static bool
may_reenter(Dwarf_Die *site, Dwarf_Addr unused)
{
	Dwarf_Die callee;

	(void)unused;
	return (rp_die_flag(site, DW_AT_call_tail_call) ||
	        rp_die_flag(site, DW_AT_GNU_tail_call)) &&
	       !(callee_of(site, &callee) && rp_die_is_from_system(&callee));
}

static bool
find_site(Dwarf_Die *function, bool (*wanted)(Dwarf_Die *, Dwarf_Addr), Dwarf_Addr address,
          Dwarf_Die *site)
{
	Dwarf_Die path[DEEPEST_SCOPE];
	size_t depth = dwarf_child(function, path) == 0;

	while (depth) {
		int tag = dwarf_tag(&path[depth - 1]);

		*site = path[depth - 1];
		if (is_call_site(site) && wanted(site, address))
			return true;
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
		    depth < DEEPEST_SCOPE && dwarf_child(site, &path[depth]) == 0) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
			depth--;
	}
	return false;
}

static const char *
linkage_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name =
	    dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return name ? name : dwarf_diename(function);
}

/* If it called another function, that one jumped here, and the arguments were its own. */
static bool
calls(Dwarf_Die *site, Dwarf_Die *function)
{
	const char *wanted = linkage_name(function), *called;
	Dwarf_Die callee;

	return wanted && callee_of(site, &callee) && (called = linkage_name(&callee)) &&
	       strcmp(wanted, called) == 0;
}

bool
rp_op_register(const Dwarf_Op *op, uint64_t *number)
{
	bool is_short = op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;

	*number = is_short ? (uint64_t)(op->atom - DW_OP_reg0) : op->number;
	return is_short || op->atom == DW_OP_regx;
}

static bool
is_argument(Dwarf_Die *argument, uint64_t number, Dwarf_Die *parameter)
{
	Dwarf_Attribute location;
	Dwarf_Die named;
	Dwarf_Op *ops;
	size_t count;
	uint64_t used;

	if (parameter)
		return (rp_die_follow(argument, DW_AT_call_parameter, &named) ||
		        rp_die_follow(argument, DW_AT_abstract_origin, &named)) &&
		       named.addr == parameter->addr;
	return dwarf_attr(argument, DW_AT_location, &location) &&
	       dwarf_getlocation(&location, &ops, &count) == 0 && count == 1 &&
	       rp_op_register(ops, &used) && used == number;
}

bool
rp_passed_value(struct rp_frame_view *frame, uint64_t number, Dwarf_Die *parameter,
                struct rp_frame_view *caller, Dwarf_Attribute *value)
{
	Dwarf_Die site, argument;

	if (find_site(&frame->function, may_reenter, 0, &site) ||
	    !rp_frame_view_at(caller, frame->thread, frame->index + 1) ||
	    !find_site(&caller->function, returns_to, caller->pc + 1, &site) ||
	    !calls(&site, &frame->function))
		return false;
	RP_EACH_CHILD (argument, &site)
		if (is_argument(&argument, number, parameter))
			return dwarf_attr(&argument, DW_AT_call_value, value) ||
			       dwarf_attr(&argument, DW_AT_GNU_call_site_value, value);
	return false;
}
