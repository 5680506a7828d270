/* Formats an object by its type: pointers, strings, arrays and structs. */
#include <inttypes.h>

#include "vars/arithmetic.h"
#include "vars/location.h"
#include "vars/scalar_text.h"
#include "vars/value_text.h"

enum { MOST_ELEMENTS = 8, DEEPEST_VALUE = 3, LONGEST_VALUE = 120 };

struct formatter {
	struct rp_buf *out;
	struct rp_frame_view *frame;
	size_t limit; /* of the text, past which no more elements or members are added */
	int depth;
};

static void add_object(struct formatter *self, Dwarf_Die *typed, struct rp_object object);

/* Returns whether there is a value; if not, adds why. */
static bool
is_present(struct formatter *self, enum rp_presence presence)
{
	static const char *const reasons[] = {"", "<optimized out>", "<unavailable>",
	                                      "<unreadable>"};

	rp_buf_adds(self->out, reasons[presence]);
	return presence == RP_PRESENT;
}

static bool
fetch(struct formatter *self, const struct rp_object *object, void *to, size_t size)
{
	return is_present(self, rp_object_read(self->frame->thread, object, to, size));
}

static bool
property(struct formatter *self, Dwarf_Die *type, unsigned name, const struct rp_object *object,
         int64_t *value)
{
	return is_present(self, rp_type_property(self->frame, type, name, object, value));
}

static struct rp_object
object_at(uint64_t address)
{
	return (struct rp_object){.in_memory = true, .address = address};
}

static bool
is_character(Dwarf_Die *type)
{
	const char *name = dwarf_diename(type);

	return dwarf_tag(type) == DW_TAG_base_type && name && strcmp(name, "char") == 0;
}

/* C's text ends at a NUL, and Fortran's is padded with blanks. */
static void
add_string(struct formatter *self, const struct rp_object *object, uint64_t length, bool is_fortran)
{
	char bytes[RP_LONGEST_STRING];
	struct rp_str text = {bytes, RP_MIN(length, sizeof(bytes))}, rest;

	if (object->in_memory && text.n)
		text.n = RP_MAX(
		    rp_thread_view_read(self->frame->thread, object->address, bytes, text.n), 1);
	if (!fetch(self, object, bytes, text.n))
		return;
	rest = text;
	if (is_fortran)
		while (rp_str_chop(&text, " "))
			length = 0;
	else if (memchr(text.p, '\0', text.n))
		length = (text = rp_str_cut(&rest, '\0')).n;
	rp_add_quoted(self->out, text, '"');
	rp_buf_adds(self->out, length > text.n ? "..." : "");
}

/* An address changes from run to run and from rank to rank, so a name is better. */
static void
add_pointer(struct formatter *self, Dwarf_Die *type, uint64_t address)
{
	const struct rp_thread_view *thread = self->frame->thread;
	struct rp_object target = object_at(address);
	Dwarf_Die pointee;
	char first;

	if (rp_die_plain_type(type, &pointee) && is_character(&pointee) &&
	    rp_thread_view_read(thread, address, &first, 1))
		add_string(self, &target, UINT64_MAX, false);
	else if (!rp_thread_view_add_symbol(thread, self->out, address))
		rp_buf_printf(self->out, "0x%" PRIx64, address);
}

/* Moves OBJECT from a Fortran descriptor to its data. */
static bool
find_data(struct formatter *self, Dwarf_Die *type, struct rp_object *object)
{
	int64_t allocated = 1, associated = 1, address = 0;

	if (!dwarf_hasattr(type, DW_AT_data_location))
		return true;
	if ((!object->in_memory && !fetch(self, object, &address, 1)) ||
	    !property(self, type, DW_AT_allocated, object, &allocated) ||
	    !property(self, type, DW_AT_associated, object, &associated))
		return false;
	if (!allocated || !associated) {
		rp_buf_adds(self->out, allocated ? "<not associated>" : "<not allocated>");
		return false;
	}
	if (!property(self, type, DW_AT_data_location, object, &address))
		return false;
	*object = object_at((uint64_t)address);
	return true;
}

/* The elements that are shown: those at the start, for as long as they are evenly spaced. */
struct row {
	int64_t count, stride;
	bool has_more;
};

/* gfortran may leave the strides unset where an array is contiguous anyway. */
static void
add_dimension(struct formatter *self, Dwarf_Die *range, const struct rp_object *array,
              struct row *row, bool is_contiguous)
{
	struct rp_frame_view *frame = self->frame;
	int64_t first = rp_die_is_fortran(range), last = INT64_MIN, count = -1, stride = 0;

	if (rp_type_property(frame, range, DW_AT_lower_bound, array, &first) ||
	    rp_type_property(frame, range, DW_AT_upper_bound, array, &last) ||
	    rp_type_property(frame, range, DW_AT_count, array, &count) ||
	    (!is_contiguous && rp_type_property(frame, range, DW_AT_byte_stride, array, &stride))) {
		*row = (struct row){.has_more = true};
		return;
	}
	if (last != INT64_MIN)
		count = last < first
		            ? 0
		            : (int64_t)RP_MIN((uint64_t)last - (uint64_t)first, INT32_MAX) + 1;
	if (stride && row->count == 1 && !row->has_more)
		row->stride = stride;
	if (count < 0 || (count > 1 && stride &&
	                  (uint64_t)stride != (uint64_t)row->stride * (uint64_t)row->count))
		row->has_more = true;
	else if (!row->has_more || !count)
		row->count = RP_MIN(row->count * RP_MIN(count, INT32_MAX), INT32_MAX);
}

/* Returns false once there is no room for another element or member. */
static bool
separate(struct formatter *self, size_t start)
{
	bool is_full = self->out->n > self->limit;

	rp_buf_printf(self->out, "%s%s", self->out->n > start ? ", " : "", is_full ? "..." : "");
	return !is_full;
}

/* NOLINTBEGIN(misc-no-recursion): limited by DEEPEST_VALUE */

static void
add_elements(struct formatter *self, Dwarf_Die *typed, struct rp_object data, struct row row)
{
	bool was_present = true;
	int64_t i = 0;

	rp_buf_addc(self->out, '{');
	for (; i < RP_MIN(row.count, MOST_ELEMENTS) && self->out->n <= self->limit && was_present;
	     i++) {
		rp_buf_adds(self->out, i ? ", " : "");
		add_object(self, typed, data);
		was_present = !rp_str_ends(rp_buf_str(self->out), ">");
		data.address += (uint64_t)row.stride;
	}
	if (i < row.count || row.has_more)
		rp_buf_adds(self->out, i ? ", ..." : "...");
	if (i < row.count && !row.has_more && row.count < INT32_MAX)
		rp_buf_printf(self->out, " (%" PRId64 " elements)", row.count);
	rp_buf_addc(self->out, '}');
}

static void
add_array(struct formatter *self, Dwarf_Die *type, struct rp_object object)
{
	struct rp_object data = object;
	struct row row = {.count = 1};
	Dwarf_Die element, range;
	Dwarf_Word size;

	if (!find_data(self, type, &data))
		return;
	if (!rp_die_plain_type(type, &element) || dwarf_aggregate_size(&element, &size) != 0)
		row = (struct row){.has_more = true};
	else
		row.stride = (int64_t)size;
	RP_EACH_CHILD (range, type)
		add_dimension(self, &range, &object, &row, dwarf_hasattr(type, DW_AT_allocated));
	if (row.count && is_character(&element) && dwarf_child(type, &range) == 0 &&
	    dwarf_siblingof(&range, &range) != 0)
		add_string(self, &data, (uint64_t)row.count, false);
	else
		add_elements(self, type, data, row);
}

static void
add_bit_field(struct formatter *self, Dwarf_Die *member, struct rp_object object)
{
	int64_t width = dwarf_bitsize(member);
	int64_t first = rp_die_number(member, DW_AT_data_bit_offset,
	                              8 * dwarf_bytesize(member) - dwarf_bitoffset(member) - width);
	uint64_t bits = 0;
	Dwarf_Die type;

	object.address += (uint64_t)first / 8;
	if (!is_present(self,
	                first >= 0 && first % 8 + width <= 64 && rp_die_plain_type(member, &type)
	                    ? RP_PRESENT
	                    : RP_UNAVAILABLE) ||
	    !fetch(self, &object, &bits, (size_t)(first % 8 + width + 7) / 8))
		return;
	bits = rp_extend(bits >> first % 8, (size_t)width, rp_type_is_signed(&type));
	rp_add_scalar(self->out, &type, (struct rp_str){(char *)&bits, sizeof(bits)});
}

/* A virtual base class is at no fixed offset, and a static member at none. */
static void
add_struct(struct formatter *self, Dwarf_Die *type, struct rp_object object)
{
	uint64_t address = object.address;
	size_t start = self->out->n + 1;
	Dwarf_Die member;

	rp_buf_adds(self->out, dwarf_hasattr(type, DW_AT_declaration) ? "{..." : "{");
	RP_EACH_CHILD (member, type) {
		const char *name = dwarf_diename(&member);

		if ((dwarf_tag(&member) != DW_TAG_member &&
		     dwarf_tag(&member) != DW_TAG_inheritance) ||
		    rp_die_flag(&member, DW_AT_artificial) ||
		    dwarf_hasattr(&member, DW_AT_declaration) ||
		    dwarf_hasattr(&member, DW_AT_virtuality))
			continue;
		if (!separate(self, start))
			break;
		rp_buf_printf(self->out, "%s%s", name ? name : "", name ? " = " : "");
		object.address =
		    address + (uint64_t)rp_die_number(&member, DW_AT_data_member_location, 0);
		if (dwarf_bitsize(&member) > 0)
			add_bit_field(self, &member, object);
		else
			add_object(self, &member, object);
	}
	rp_buf_addc(self->out, '}');
}

/* Of the C++ library, by name and size, as the members may not be described. */
static bool
is_standard(Dwarf_Die *type, const char *name, int size)
{
	const char *own = dwarf_diename(type);

	return own && rp_str_starts(rp_str(own), name) &&
	       (dwarf_hasattr(type, DW_AT_declaration) ||
	        (dwarf_bytesize(type) == size && rp_die_is_from_system(type)));
}

static bool
add_standard_string(struct formatter *self, Dwarf_Die *type, struct rp_object object)
{
	uint64_t start_and_length[2];

	if (!is_standard(type, "basic_string<char,", 32))
		return false;
	if (fetch(self, &object, start_and_length, sizeof(start_and_length))) {
		object = object_at(start_and_length[0]);
		add_string(self, &object, start_and_length[1], false);
	}
	return true;
}

static bool
add_standard_vector(struct formatter *self, Dwarf_Die *type, struct rp_object object)
{
	Dwarf_Die parameter, element;
	uint64_t ends[2];
	Dwarf_Word size;

	if (!is_standard(type, "vector<", 24))
		return false;
	RP_EACH_CHILD (parameter, type) {
		if (dwarf_tag(&parameter) != DW_TAG_template_type_parameter)
			continue;
		if (!rp_die_plain_type(&parameter, &element) ||
		    dwarf_aggregate_size(&element, &size) != 0 || !size)
			return false;
		if (fetch(self, &object, ends, sizeof(ends)))
			add_elements(self, &parameter, object_at(ends[0]),
			             (struct row){(int64_t)((ends[1] - ends[0]) / size),
			                          (int64_t)size, false});
		return true;
	}
	return false;
}

static void
add_aggregate(struct formatter *self, Dwarf_Die *type, struct rp_object object)
{
	if (!object.in_memory && !memchr(object.presence, RP_PRESENT, sizeof(object.presence)))
		is_present(self, object.presence[0]);
	else if (add_standard_string(self, type, object))
		return;
	else if (self->depth > DEEPEST_VALUE)
		rp_buf_adds(self->out, "{...}");
	else if (dwarf_tag(type) == DW_TAG_array_type)
		add_array(self, type, object);
	else if (!add_standard_vector(self, type, object))
		add_struct(self, type, object);
}

static bool
is_fortran_data(Dwarf_Die *pointer)
{
	Dwarf_Die type;

	return rp_die_is_fortran(pointer) && rp_die_plain_type(pointer, &type) &&
	       dwarf_tag(&type) != DW_TAG_subroutine_type;
}

/* References, and Fortran's pointers, stand for what they point to. */
static void
add_indirect(struct formatter *self, Dwarf_Die *type, const struct rp_object *object)
{
	uint64_t address;

	if (!fetch(self, object, &address, sizeof(address)))
		return;
	if (!address || self->depth > (rp_die_is_fortran(type) ? 1 : DEEPEST_VALUE) ||
	    (dwarf_tag(type) == DW_TAG_pointer_type && !is_fortran_data(type)))
		add_pointer(self, type, address);
	else
		add_object(self, type, object_at(address));
}

static void
add_fortran_string(struct formatter *self, Dwarf_Die *type, struct rp_object object)
{
	int64_t length = dwarf_bytesize(type);

	if (property(self, type, DW_AT_string_length, &object, &length) &&
	    find_data(self, type, &object))
		add_string(self, &object, (uint64_t)RP_MAX(length, 0), true);
}

/* TYPED is any entry that has a type. */
static void
add_object(struct formatter *self, Dwarf_Die *typed, struct rp_object object)
{
	char bytes[RP_LARGEST_SCALAR];
	Dwarf_Die type;
	Dwarf_Word size;

	self->depth++;
	switch (rp_die_plain_type(typed, &type) ? dwarf_tag(&type) : 0) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		if (dwarf_aggregate_size(&type, &size) != 0 || size > sizeof(bytes))
			is_present(self, RP_UNAVAILABLE);
		else if (fetch(self, &object, bytes, size))
			rp_add_scalar(self->out, &type, (struct rp_str){bytes, size});
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		add_indirect(self, &type, &object);
		break;
	case DW_TAG_string_type:
		add_fortran_string(self, &type, object);
		break;
	case DW_TAG_array_type:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		add_aggregate(self, &type, object);
		break;
	default:
		is_present(self, RP_UNAVAILABLE);
	}
	self->depth--;
}

/* NOLINTEND(misc-no-recursion) */

void
rp_add_value(struct rp_buf *out, struct rp_frame_view *frame, Dwarf_Die *variable)
{
	struct formatter self = {out, frame, out->n + LONGEST_VALUE, 0};
	struct rp_object object;

	rp_locate_variable(frame, variable, &object);
	add_object(&self, variable, object);
}
