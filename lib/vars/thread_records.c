/* Names the frames of a walked stack, and goes through the scopes that are open in each. */
#include <ctype.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "vars/thread_records.h"
#include "vars/value_text.h"

/* Each var record repeats its path, so the text grows with the square of a stack's depth. */
enum { MOST_PATH_TEXT = RP_MAX_LINE / 2, MOST_VAR_TEXT = 4 << 20 };

struct rp_describer {
	struct rp_symbols *symbols;
	const struct rp_stack *stack;
	const struct rp_python *python;
	RP_ARRAY(struct rp_native_frame) frames; /* innermost first */
	struct rp_buf path, merged, attrs, text;

	RP_ARRAY(Dwarf_Die) scopes; /* of one frame, outermost first */
	struct rp_table *names;     /* that one function has shown so far */
	rp_var_writer *write;
	void *context;
	size_t written;
	bool has_warned;
};

struct rp_describer *
rp_describer_create(struct rp_symbols *symbols)
{
	struct rp_describer *self = rp_alloc(1, sizeof(*self));

	self->symbols = symbols;
	self->names = rp_table_create(0);
	return self;
}

void
rp_describer_destroy(struct rp_describer *self)
{
	if (!self)
		return;
	free(self->frames.v);
	free(self->scopes.v);
	rp_table_destroy(self->names);
	rp_buf_free(&self->path);
	rp_buf_free(&self->merged);
	rp_buf_free(&self->attrs);
	rp_buf_free(&self->text);
	free(self);
}

static void
extend(struct rp_buf *path, struct rp_str more)
{
	rp_buf_adds(path, path->n ? ";" : "");
	rp_buf_add(path, more);
}

struct rp_str
rp_describe_path(struct rp_describer *self, const struct rp_stack *stack, struct rp_python *python,
                 const struct rp_python_stack *python_stack)
{
	size_t depth = 0, text = 0;

	self->stack = stack;
	self->python = python;
	self->frames.n = self->path.n = 0;
	for (size_t i = 0; i < stack->frames.n && depth < RP_MOST_WALKED && text < MOST_PATH_TEXT;
	     i++) {
		const struct rp_stack_frame *frame = &stack->frames.v[i];
		struct rp_str path = (rp_python_owns(python, frame->registers.pc)
		                          ? rp_symbols_bare_frame
		                          : rp_symbols_frames)(self->symbols, frame->address,
		                                               frame->is_return_address);

		*RP_PUSH(self->frames) = (struct rp_native_frame){path, frame->registers.pc,
		                                                  frame->registers.value[RP_SP]};
		depth += rp_path_depth(path);
		text += path.n;
	}
	if (self->frames.n < stack->frames.n || stack->end == RP_STACK_TOO_DEEP)
		rp_buf_adds(&self->path, "<more frames>");
	if (python) {
		rp_python_merge(python, python_stack, self->frames.v, self->frames.n,
		                RP_PYTHON_SNAPSHOT, &self->merged);
		extend(&self->path, rp_buf_str(&self->merged));
	}
	for (size_t i = self->frames.n; !python && i-- > 0;)
		extend(&self->path, self->frames.v[i].path);
	return rp_buf_str(&self->path);
}

/* One function of a frame, which may be an inlined one. */
struct function {
	struct rp_frame_view *frame;
	struct rp_str path; /* down to it */
	int64_t line;       /* that it is at, or 0 */
};

/* Compilers also call `this`, captured variables and some of Fortran's arrays artificial. */
static bool
is_shown(Dwarf_Die *die, const char *name)
{
	return name && *name &&
	       (dwarf_tag(die) == DW_TAG_formal_parameter || dwarf_tag(die) == DW_TAG_variable) &&
	       !rp_die_flag(die, DW_AT_declaration) &&
	       (!rp_die_flag(die, DW_AT_artificial) ||
	        (isalpha((unsigned char)*name) && !strchr(name, '.')));
}

/* A name that an inner scope has used hides the same in outer ones. */
static void
write_variable(struct rp_describer *self, const struct function *function, Dwarf_Die *variable)
{
	const char *name = dwarf_diename(variable);
	bool is_param = dwarf_tag(variable) == DW_TAG_formal_parameter, fresh;

	if (!is_shown(variable, name))
		return;
	rp_table_put(self->names, rp_str(name), &fresh);
	if (!fresh)
		return;
	self->attrs.n = self->text.n = 0;
	rp_attr_add(&self->attrs, "name", rp_str(name));
	rp_add_value(&self->text, function->frame, variable);
	rp_attr_add(&self->attrs, "val", rp_buf_str(&self->text));
	self->text.n = 0;
	rp_die_add_type_name(&self->text, variable);
	rp_attr_add(&self->attrs, "type", rp_buf_str(&self->text));
	rp_attr_add(&self->attrs, "scope", rp_str(is_param ? "param" : "local"));
	if (!is_param && function->line && !rp_die_is_fortran(variable) &&
	    rp_die_number(variable, DW_AT_decl_line, 0) > function->line)
		rp_attr_add(&self->attrs, "declared", RP_STR("later"));
	self->write(self->context, function->path, rp_buf_str(&self->attrs));
	self->written += function->path.n;
}

static bool
has_no_code(Dwarf_Die *block)
{
	return !dwarf_hasattr(block, DW_AT_low_pc) && !dwarf_hasattr(block, DW_AT_ranges);
}

static void
write_children(struct rp_describer *self, const struct function *function, Dwarf_Die *scope)
{
	Dwarf_Die child;

	RP_EACH_CHILD (child, scope)
		write_variable(self, function, &child);
}

/* A compiler may leave what it has optimised away to the function's abstract description. */
static void
write_scope(struct rp_describer *self, const struct function *function, Dwarf_Die *scope)
{
	Dwarf_Attribute attribute;
	Dwarf_Die other;

	write_children(self, function, scope);
	RP_EACH_CHILD (other, scope)
		if (dwarf_tag(&other) == DW_TAG_lexical_block && has_no_code(&other) &&
		    dwarf_hasattr(&other, DW_AT_abstract_origin) == 0)
			write_children(self, function, &other);
	if (dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &other))
		write_children(self, function, &other);
}

static void
find_scopes(struct rp_describer *self, struct rp_frame_view *frame)
{
	Dwarf_Die scope = frame->function;

	self->scopes.n = 0;
	for (bool found = true; found;) {
		*RP_PUSH(self->scopes) = scope;
		found = dwarf_child(&scope, &scope) == 0;
		while (found && dwarf_haspc(&scope, frame->pc) <= 0)
			found = dwarf_siblingof(&scope, &scope) == 0;
	}
}

/* Takes the innermost frame off *PATH, and returns its line. */
static int64_t
take_line(struct rp_str *path)
{
	const char *last = rp_str_find_last(*path, ";");
	struct rp_str place =
	    rp_frame_split(last ? rp_str_between(last + 1, path->p + path->n) : *path).place;
	const char *colon = rp_str_find_last(place, ":");
	int64_t line = 0;

	if (colon)
		rp_parse_int64(rp_str_between(colon + 1, place.p + place.n), &line);
	path->n = last ? (size_t)(last - path->p) : 0;
	return line;
}

/* The compiler writes the main of a Fortran program. */
static bool
is_users(Dwarf_Die *function)
{
	const char *name = dwarf_diename(function);

	return !rp_die_is_from_system(function) &&
	       !(name && strcmp(name, "main") == 0 && rp_die_is_fortran(function) &&
	         !rp_die_flag(function, DW_AT_main_subprogram));
}

/* PATH ends with the functions of FRAME. */
static void
write_frame(struct rp_describer *self, struct rp_frame_view *frame, struct rp_str path)
{
	find_scopes(self, frame);
	for (size_t end = self->scopes.n, first; end; end = first) {
		struct function function = {frame, path, 0};

		for (first = end - 1;
		     first && dwarf_tag(&self->scopes.v[first]) != DW_TAG_inlined_subroutine;)
			first--;
		function.line = take_line(&path);
		rp_table_clear(self->names);
		for (size_t i = end; i-- > first && is_users(&self->scopes.v[first]);)
			write_scope(self, &function, &self->scopes.v[i]);
	}
}

/* Cuts *PATH after the last place where it has FRAMES. Python's frames may stand between. */
static bool
cut_after(struct rp_str *path, struct rp_str frames)
{
	for (size_t end = path->n; end >= frames.n && end; end--)
		if ((end == path->n || path->p[end] == ';') &&
		    (end == frames.n || path->p[end - frames.n - 1] == ';') &&
		    memcmp(path->p + end - frames.n, frames.p, frames.n) == 0) {
			path->n = end;
			return true;
		}
	return false;
}

void
rp_describe_vars(struct rp_describer *self, struct rp_code_map *code,
                 const struct rp_thread_state *thread, const void *vector_registers,
                 rp_var_writer *write, void *context)
{
	struct rp_thread_view view = {self->symbols, code, self->stack, thread, vector_registers};
	struct rp_str path = rp_buf_str(&self->path);
	struct rp_frame_view frame;
	size_t i = 0;

	self->write = write;
	self->context = context;
	for (self->written = 0; i < self->frames.n && self->written < MOST_VAR_TEXT; i++) {
		const struct rp_native_frame *native = &self->frames.v[i];

		if (rp_python_owns(self->python, native->pc) || !cut_after(&path, native->path))
			continue;
		if (rp_frame_view_at(&frame, &view, i))
			write_frame(self, &frame, path);
		path.n -= RP_MIN(native->path.n + 1, path.n);
	}
	if (i < self->frames.n && !self->has_warned)
		rp_warn("a stack is %zu frames deep; variables are shown for its innermost %zu",
		        self->frames.n, i);
	self->has_warned |= i < self->frames.n;
}
