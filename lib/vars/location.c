/* Runs DWARF expressions and location descriptions, as in sections 2.5 and 2.6 of DWARF 5. */
#include "vars/location.h"
#include "vars/arithmetic.h"
#include "vars/call_site.h"

/* Expressions may refer to others, and may loop. */
enum { DEEPEST_NESTING = 8, MOST_STEPS = 1000 };

struct machine {
	struct rp_frame_view *frame;
	Dwarf_Attribute *attribute;      /* that holds the expression */
	const struct rp_object *subject; /* for DW_OP_push_object_address */
	int nesting;

	struct rp_operand_stack stack;
	struct rp_str literal; /* the value, if it is not in memory at the top operand */
	unsigned char room[16];
};

static enum rp_presence run(struct machine *self, const Dwarf_Op *op, const Dwarf_Op *end);

/* The expression of ATTRIBUTE that holds at the frame's instruction. */
static bool
expression_of(const struct rp_frame_view *frame, Dwarf_Attribute *attribute, Dwarf_Op **ops,
              size_t *count)
{
	return dwarf_getlocation_addr(attribute, frame->pc, ops, count, 1) > 0 && *count > 0;
}

/* NOLINTBEGIN(misc-no-recursion): limited by DEEPEST_NESTING */

/* Gives the top operand, or the contents of the register that the expression names. */
static enum rp_presence
compute(struct machine self, struct rp_operand *result)
{
	enum rp_presence presence;
	Dwarf_Op *ops;
	size_t count;

	if (self.nesting > DEEPEST_NESTING ||
	    !expression_of(self.frame, self.attribute, &ops, &count))
		return RP_OPTIMISED_OUT;
	if ((presence = run(&self, ops, ops + count)))
		return presence;
	*result = self.stack.n ? self.stack.v[self.stack.n - 1] : (struct rp_operand){0};
	if (!self.stack.n && self.literal.n)
		memcpy(&result->bits, self.literal.p, RP_MIN(self.literal.n, sizeof(result->bits)));
	return self.stack.n || self.literal.n ? RP_PRESENT : RP_OPTIMISED_OUT;
}

static enum rp_presence
compute_inner(const struct machine *self, struct rp_frame_view *frame, Dwarf_Attribute *attribute,
              struct rp_operand *result)
{
	return compute(
	    (struct machine){.frame = frame, .attribute = attribute, .nesting = self->nesting + 1},
	    result);
}

static bool
give_type(Dwarf_Attribute *attribute, const Dwarf_Op *op, struct rp_operand *operand)
{
	Dwarf_Die type;

	return dwarf_getlocation_die(attribute, op, &type) == 0 &&
	       rp_operand_of_type(operand, &type, operand->bits);
}

static bool
is_typed_register(const Dwarf_Op *op)
{
	return op->atom == DW_OP_regval_type || op->atom == DW_OP_GNU_regval_type;
}

/* What a register held, or a parameter was, when the function was called. */
static enum rp_presence
entry_value(const struct machine *self, const Dwarf_Op *op, struct rp_operand *result)
{
	bool by_name = op->atom == DW_OP_GNU_parameter_ref;
	Dwarf_Attribute block, passed;
	struct rp_frame_view caller;
	Dwarf_Op *inner = NULL;
	Dwarf_Die parameter;
	uint64_t number = 0;
	size_t count;

	if (by_name ? dwarf_getlocation_die(self->attribute, op, &parameter) != 0
	            : dwarf_getlocation_attr(self->attribute, op, &block) != 0 ||
	                  dwarf_getlocation(&block, &inner, &count) != 0 || count != 1 ||
	                  !(rp_op_register(inner, &number) || is_typed_register(inner)))
		return RP_OPTIMISED_OUT;
	if (!rp_passed_value(self->frame, number, by_name ? &parameter : NULL, &caller, &passed) ||
	    compute_inner(self, &caller, &passed, result))
		return RP_OPTIMISED_OUT;
	*result = (struct rp_operand){.bits = result->bits};
	return inner && is_typed_register(inner) && !give_type(&block, inner, result)
	           ? RP_UNAVAILABLE
	           : RP_PRESENT;
}

static enum rp_presence
from_register(struct machine *self, uint64_t number, uint64_t offset, struct rp_operand *result)
{
	if (!rp_frame_view_register(self->frame, number, self->room))
		return RP_UNAVAILABLE;
	memcpy(&result->bits, self->room, sizeof(result->bits));
	result->bits += offset;
	return RP_PRESENT;
}

static enum rp_presence
from_frame_base(const struct machine *self, uint64_t offset, struct rp_operand *result)
{
	Dwarf_Attribute base;

	if (!dwarf_attr(&self->frame->function, DW_AT_frame_base, &base) ||
	    compute_inner(self, self->frame, &base, result))
		return RP_UNAVAILABLE;
	result->bits += offset;
	return RP_PRESENT;
}

/* The bytes of a DW_OP_const_type, or the entry of .debug_addr that a DW_OP_addrx names. */
static bool
from_attribute(const struct machine *self, const Dwarf_Op *op, struct rp_operand *result)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	if (dwarf_getlocation_attr(self->attribute, op, &attribute) != 0)
		return false;
	if (dwarf_formaddr(&attribute, &result->bits) == 0) {
		result->bits += self->frame->bias;
		return true;
	}
	if (dwarf_formblock(&attribute, &block) != 0)
		return false;
	memcpy(&result->bits, block.data, RP_MIN(block.length, sizeof(result->bits)));
	return give_type(self->attribute, op, result);
}

static enum rp_presence
present_if(bool condition)
{
	return condition ? RP_PRESENT : RP_UNAVAILABLE;
}

/* For the operations that add an operand. Sets *IS_ONE to whether OP is such. */
static enum rp_presence
fetch(struct machine *self, const Dwarf_Op *op, struct rp_operand *result, bool *is_one)
{
	const struct rp_frame_view *frame = self->frame;

	*is_one = true;
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return from_register(self, op->atom - DW_OP_breg0, op->number, result);
	if (is_typed_register(op))
		return present_if(!from_register(self, op->number, 0, result) &&
		                  give_type(self->attribute, op, result));
	switch (op->atom) {
	case DW_OP_bregx:
		return from_register(self, op->number, op->number2, result);
	case DW_OP_fbreg:
		return from_frame_base(self, op->number, result);
	case DW_OP_addr:
		result->bits = op->number + frame->bias;
		return op->number ? RP_PRESENT : RP_OPTIMISED_OUT;
	case DW_OP_call_frame_cfa:
		return present_if(
		    (result->bits = frame->thread->stack->frames.v[frame->index].cfa));
	case DW_OP_push_object_address:
		return present_if(self->subject && self->subject->in_memory &&
		                  (result->bits = self->subject->address));
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		return present_if(from_attribute(self, op, result));
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
	case DW_OP_GNU_parameter_ref:
		return entry_value(self, op, result);
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		return RP_OPTIMISED_OUT;
	default:
		*is_one = false;
		return RP_PRESENT;
	}
}

static enum rp_presence
dereference(const struct machine *self, const Dwarf_Op *op, struct rp_operand *top)
{
	size_t size = op->atom == DW_OP_deref ? sizeof(top->bits) : op->number;
	uint64_t address = top->bits;

	*top = (struct rp_operand){0};
	if (size > sizeof(top->bits))
		return RP_UNAVAILABLE;
	if (rp_thread_view_read(self->frame->thread, address, &top->bits, size) != size)
		return RP_UNREADABLE_MEMORY;
	return present_if(op->atom == DW_OP_deref || op->atom == DW_OP_deref_size ||
	                  give_type(self->attribute, op, top));
}

/* For the operations that work on the top operand, and arithmetic. */
static enum rp_presence
operate(struct machine *self, const Dwarf_Op *op)
{
	struct rp_operand *top = &self->stack.v[self->stack.n ? self->stack.n - 1 : 0], like = {0};

	switch (self->stack.n ? op->atom : 0) {
	case DW_OP_deref:
	case DW_OP_deref_size:
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		return dereference(self, op, top);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		if (op->number && !give_type(self->attribute, op, &like))
			return RP_UNAVAILABLE;
		rp_operand_convert(top, like);
		return RP_PRESENT;
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		*top = (struct rp_operand){.bits = top->bits};
		return present_if(!op->number || give_type(self->attribute, op, top));
	case DW_OP_stack_value:
		self->literal = (struct rp_str){(const char *)&top->bits, sizeof(top->bits)};
		return RP_PRESENT;
	default:
		return present_if(rp_apply_arithmetic(&self->stack, op));
	}
}

static enum rp_presence
step(struct machine *self, const Dwarf_Op *op)
{
	struct rp_operand operand = {0};
	enum rp_presence presence;
	Dwarf_Block block;
	uint64_t number;
	bool adds;

	if (rp_op_register(op, &number)) {
		self->literal = (struct rp_str){
		    (char *)self->room, rp_frame_view_register(self->frame, number, self->room)};
		return present_if(self->literal.n);
	}
	if (op->atom == DW_OP_implicit_value) {
		if (dwarf_getlocation_implicit_value(self->attribute, op, &block) != 0)
			return RP_UNAVAILABLE;
		self->literal = (struct rp_str){(char *)block.data, block.length};
		return RP_PRESENT;
	}
	presence = fetch(self, op, &operand, &adds);
	if (!adds)
		return operate(self, op);
	if (self->stack.n == RP_MOST_OPERANDS)
		return RP_UNAVAILABLE;
	self->stack.v[self->stack.n++] = operand;
	return presence;
}

static enum rp_presence
run(struct machine *self, const Dwarf_Op *op, const Dwarf_Op *end)
{
	const Dwarf_Op *start = op;
	enum rp_presence presence = RP_PRESENT;

	for (int steps = 0; op < end && !presence; steps++) {
		Dwarf_Word target = op->offset + 3 + (Dwarf_Word)(int16_t)op->number;

		if (steps == MOST_STEPS || (op->atom == DW_OP_bra && !self->stack.n))
			return RP_UNAVAILABLE;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			presence = step(self, op++);
		else if (op->atom == DW_OP_bra && !self->stack.v[--self->stack.n].bits)
			op++;
		else
			for (op = start; op < end && op->offset < target;)
				op++;
	}
	return presence;
}

/* NOLINTEND(misc-no-recursion) */

static void
fill(struct rp_object *object, size_t at, size_t size, struct rp_str bytes,
     enum rp_presence presence)
{
	for (size_t i = 0; i < size && at + i < RP_LARGEST_PIECED; i++) {
		object->bytes[at + i] = i < bytes.n ? (unsigned char)bytes.p[i] : 0;
		object->presence[at + i] = presence ? presence : present_if(i < bytes.n);
	}
}

/* Puts the operations from OPS to END at the byte AT of OBJECT. Without SIZE they are all of it. */
static void
add_piece(struct machine self, const Dwarf_Op *ops, const Dwarf_Op *end, struct rp_object *object,
          size_t at, size_t size)
{
	enum rp_presence presence = run(&self, ops, end);
	char copy[RP_LARGEST_PIECED];

	if (!presence && !self.literal.n && !self.stack.n)
		presence = RP_OPTIMISED_OUT;
	if (!presence && !self.literal.n) {
		uint64_t address = self.stack.v[self.stack.n - 1].bits;

		object->in_memory = !size;
		object->address = size ? 0 : address;
		if (!size)
			return;
		self.literal =
		    (struct rp_str){copy, rp_thread_view_read(self.frame->thread, address, copy,
		                                              RP_MIN(size, sizeof(copy)))};
	}
	fill(object, at, size ? size : RP_LARGEST_PIECED, self.literal, presence);
}

static void
locate(struct rp_frame_view *frame, Dwarf_Attribute *location, const struct rp_object *subject,
       struct rp_object *object)
{
	struct machine machine = {.frame = frame, .attribute = location, .subject = subject};
	Dwarf_Op *ops, *first;
	size_t count, at = 0;

	if (!expression_of(frame, location, &ops, &count))
		return;
	first = ops;
	for (Dwarf_Op *op = ops; op < ops + count; op++) {
		if (op->atom == DW_OP_bit_piece) {
			fill(object, at, RP_LARGEST_PIECED, RP_STR(""), RP_UNAVAILABLE);
			return;
		}
		if (op->atom != DW_OP_piece || !op->number)
			continue;
		add_piece(machine, first, op, object, at, op->number);
		at += op->number;
		first = op + 1;
	}
	if (first == ops)
		add_piece(machine, ops, ops + count, object, 0, 0);
}

static void
set_constant(Dwarf_Attribute *constant, struct rp_object *object)
{
	const char *text = dwarf_formstring(constant);
	Dwarf_Block block;
	Dwarf_Word number[2] = {0};

	if (text) {
		fill(object, 0, RP_LARGEST_PIECED, (struct rp_str){text, strlen(text) + 1}, 0);
	} else if (dwarf_formblock(constant, &block) == 0) {
		fill(object, 0, RP_LARGEST_PIECED,
		     (struct rp_str){(char *)block.data, block.length}, 0);
	} else if (dwarf_formudata(constant, number) == 0) {
		number[1] = dwarf_whatform(constant) == DW_FORM_sdata ? -(number[0] >> 63) : 0;
		fill(object, 0, RP_LARGEST_PIECED, (struct rp_str){(char *)number, sizeof(number)},
		     0);
	}
}

static void
clear(struct rp_object *object)
{
	*object = (struct rp_object){0};
	memset(object->presence, RP_OPTIMISED_OUT, sizeof(object->presence));
}

void
rp_locate_variable(struct rp_frame_view *frame, Dwarf_Die *variable, struct rp_object *object)
{
	Dwarf_Attribute attribute;

	clear(object);
	if (dwarf_attr(variable, DW_AT_const_value, &attribute) ||
	    (!dwarf_hasattr(variable, DW_AT_location) &&
	     dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)))
		set_constant(&attribute, object);
	else if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		locate(frame, &attribute, NULL, object);
}

enum rp_presence
rp_object_read(const struct rp_thread_view *thread, const struct rp_object *object, void *to,
               size_t size)
{
	if (object->in_memory)
		return rp_thread_view_read(thread, object->address, to, size) == size
		           ? RP_PRESENT
		           : RP_UNREADABLE_MEMORY;
	if (size > RP_LARGEST_PIECED || object->address > RP_LARGEST_PIECED - size)
		return object->presence[0] ? object->presence[0] : RP_UNAVAILABLE;
	for (size_t i = 0; i < size; i++)
		if (object->presence[object->address + i])
			return object->presence[object->address + i];
	memcpy(to, object->bytes + object->address, size);
	return RP_PRESENT;
}

static enum rp_presence
read_integer(const struct rp_frame_view *frame, const struct rp_object *object, int size,
             int64_t *value)
{
	uint64_t bits = 0;
	enum rp_presence presence = size > 0 && size <= 8
	                                ? rp_object_read(frame->thread, object, &bits, (size_t)size)
	                                : RP_UNAVAILABLE;

	*value = (int64_t)rp_extend(bits, 8 * (size_t)size, true);
	return presence;
}

enum rp_presence
rp_type_property(struct rp_frame_view *frame, Dwarf_Die *type, unsigned name,
                 const struct rp_object *object, int64_t *value)
{
	struct rp_operand operand = {0};
	enum rp_presence presence;
	Dwarf_Attribute attribute;
	struct rp_object holder;
	Dwarf_Die variable, its_type;

	if (!dwarf_attr_integrate(type, name, &attribute))
		return RP_PRESENT;
	if (dwarf_formref_die(&attribute, &variable)) {
		rp_locate_variable(frame, &variable, &holder);
		return read_integer(
		    frame, &holder,
		    rp_die_plain_type(&variable, &its_type) ? dwarf_bytesize(&its_type) : 0, value);
	}
	if (dwarf_whatform(&attribute) != DW_FORM_sec_offset &&
	    dwarf_formudata(&attribute, &operand.bits) == 0) {
		*value = (int64_t)operand.bits;
		return RP_PRESENT;
	}
	presence = compute(
	    (struct machine){.frame = frame, .attribute = &attribute, .subject = object}, &operand);
	*value = (int64_t)operand.bits;
	if (presence || name != DW_AT_string_length)
		return presence;
	/* This attribute alone says where the number is, not what it is. */
	clear(&holder);
	locate(frame, &attribute, object, &holder);
	return read_integer(frame, &holder,
	                    (int)rp_die_number(type, DW_AT_string_length_byte_size,
	                                       rp_die_number(type, DW_AT_byte_size, 8)),
	                    value);
}
