/* Collects frames into dumps, and joins the parts of a stack that a text prints more than once. */
#include <inttypes.h>

#include "backtrace/dump.h"
#include "base/hashtable.h"

/* A frame with more variables than this is not searched for repeats. */
enum { MOST_VARS_COMPARED = 1000 };

struct stack_key {
	const struct rp_dump *dump;
	intptr_t thread;
};

void
rp_dumps_open(struct rp_dumps *dumps, struct rp_import *import)
{
	*dumps = (struct rp_dumps){import, .stacks = rp_table_create(sizeof(struct rp_dump_stack))};
}

void
rp_dumps_close(struct rp_dumps *dumps)
{
	for (size_t i = 0; i < rp_table_count(dumps->stacks); i++)
		free(((struct rp_dump_stack *)rp_table_at(dumps->stacks, i))->frames.v);
	for (size_t i = 0; i < dumps->all.n; i++)
		free(dumps->all.v[i]->stacks.v);
	free(dumps->all.v);
	rp_table_destroy(dumps->stacks);
	rp_arena_free(&dumps->arena);
	rp_buf_free(&dumps->text);
	rp_buf_free(&dumps->place);
}

struct rp_dump *
rp_dump_create(struct rp_dumps *dumps, int32_t rank, uint64_t line)
{
	struct rp_dump *dump = rp_arena_alloc(&dumps->arena, sizeof(*dump));

	*dump = (struct rp_dump){.rank = rank, .first = dump, .line = line};
	return *RP_PUSH(dumps->all) = dump;
}

struct rp_dump *
rp_dump_create_later(struct rp_dumps *dumps, const struct rp_dump *earlier, uint64_t line)
{
	struct rp_dump *dump = rp_dump_create(dumps, earlier->rank, line);

	dump->pid = earlier->pid;
	dump->host = earlier->host;
	dump->first = earlier->first;
	dump->form = earlier->form;
	return dump;
}

struct rp_dump_frame
rp_dump_frame(struct rp_dumps *dumps, const struct rp_raw_frame *raw)
{
	struct rp_buf *place = &dumps->place, *text = &dumps->text;

	place->n = text->n = 0;
	rp_buf_add(place, raw->source.n ? raw->source : rp_str_basename(raw->module));
	if (raw->source.n && raw->line)
		rp_buf_printf(place, ":%d", raw->line);
	else if (!raw->source.n && raw->offset && place->n)
		rp_buf_printf(place, "+0x%" PRIx64, raw->offset);
	else if (!raw->source.n && raw->address)
		rp_buf_printf(place, "@%03" PRIx64, raw->address & 0xfff);
	rp_path_add_raw(text,
	                (struct rp_frame){raw->name.n ? raw->name : RP_STR(RP_UNNAMED),
	                                  rp_buf_str(place), rp_str(raw->type ? raw->type : "")});
	return (struct rp_dump_frame){.text = rp_arena_copy(&dumps->arena, rp_buf_str(text)),
	                              .address = raw->address};
}

/* The list has the latest variable first. */
static bool
has_var(const struct rp_dump_frame *frame, struct rp_str name)
{
	const struct rp_dump_var *var = frame->vars;

	for (int i = 0; var && i < MOST_VARS_COMPARED; i++, var = var->next)
		if (rp_str_equal(var->name, name))
			return true;
	return false;
}

static void
push_var(struct rp_dumps *dumps, struct rp_dump_frame *frame, struct rp_dump_var var)
{
	var.next = frame->vars;
	frame->vars = rp_arena_alloc(&dumps->arena, sizeof(var));
	*frame->vars = var;
}

void
rp_frame_add_var(struct rp_dumps *dumps, struct rp_dump_frame *frame, struct rp_str name,
                 struct rp_str value, bool is_param)
{
	struct rp_buf *attrs = &dumps->text;

	if (has_var(frame, name))
		return;
	attrs->n = 0;
	rp_attr_add(attrs, "name", name);
	rp_attr_add(attrs, "val", value);
	rp_attr_add(attrs, "scope", rp_str(is_param ? "param" : "local"));
	push_var(dumps, frame,
	         (struct rp_dump_var){.name = rp_arena_copy(&dumps->arena, name),
	                              .attrs = rp_arena_copy(&dumps->arena, rp_buf_str(attrs))});
}

struct rp_dump_stack *
rp_dump_stack(const struct rp_dumps *dumps, const struct rp_dump *dump, int32_t thread)
{
	struct stack_key key = {dump, thread};

	return rp_table_get(dumps->stacks, RP_KEY(key));
}

/* The index of the first frame whose number is at least NUMBER. */
static size_t
position(const struct rp_dump_stack *stack, int32_t number)
{
	size_t low = 0, high = stack->frames.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (stack->frames.v[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct rp_dump_frame *
frame_numbered(const struct rp_dump_stack *stack, int32_t number)
{
	size_t at = position(stack, number);

	return at < stack->frames.n && stack->frames.v[at].number == number ? &stack->frames.v[at]
	                                                                    : NULL;
}

/* How many frames the stacks share, or -1 if they disagree. */
static long
shared_frames(const struct rp_dump_stack *stack, const struct rp_dump_stack *more)
{
	long shared = 0;

	for (size_t i = 0; i < more->frames.n; i++) {
		const struct rp_dump_frame *new = &more->frames.v[i],
		                           *old = frame_numbered(stack, new->number);

		if (old && (!rp_str_equal(old->text, new->text) ||
		            (old->address && new->address && old->address != new->address)))
			return -1;
		shared += old != NULL;
	}
	return shared;
}

static int32_t
outermost(const struct rp_dump_stack *stack)
{
	return stack->frames.n ? stack->frames.v[stack->frames.n - 1].number : -1;
}

static void
join(struct rp_dumps *dumps, struct rp_dump_stack *stack, const struct rp_dump_stack *more)
{
	if (outermost(more) >= outermost(stack))
		stack->lacks_callers = more->lacks_callers &&
		                       (stack->lacks_callers || outermost(more) > outermost(stack));
	stack->is_fault |= more->is_fault;
	stack->tid = stack->tid ? stack->tid : more->tid;
	for (size_t i = 0; i < more->frames.n; i++) {
		const struct rp_dump_frame *new = &more->frames.v[i];
		struct rp_dump_frame *old = frame_numbered(stack, new->number);
		size_t at = position(stack, new->number);

		if (old) {
			for (const struct rp_dump_var *var = new->vars; var; var = var->next)
				if (!has_var(old, var->name))
					push_var(dumps, old, *var);
			continue;
		}
		RP_PUSH(stack->frames);
		memmove(&stack->frames.v[at + 1], &stack->frames.v[at],
		        (stack->frames.n - 1 - at) * sizeof(*new));
		stack->frames.v[at] = *new;
	}
}

bool
rp_dump_add_stack(struct rp_dumps *dumps, struct rp_dump *dump, const struct rp_dump_stack *stack)
{
	struct stack_key key = {dump, stack->thread};
	bool fresh;
	struct rp_dump_stack *kept = rp_table_put(dumps->stacks, RP_KEY(key), &fresh);

	if (fresh) {
		*kept = (struct rp_dump_stack){.thread = stack->thread, .line = stack->line};
		*RP_PUSH(dump->stacks) = kept;
	}
	if (shared_frames(kept, stack) < 0 || (kept->tid && stack->tid && kept->tid != stack->tid))
		return false;
	join(dumps, kept, stack);
	return true;
}

/*
 * Finds the thread of an unnamed stack: the main thread if its frames agree, since a debugger
 * starts there, or else a thread that has all the stack's frames.
 */
static struct rp_dump_stack *
owner_of(const struct rp_dump *dump, const struct rp_dump_stack *stack)
{
	struct rp_dump_stack *owner = NULL;

	for (size_t i = 0; i < dump->stacks.n; i++) {
		struct rp_dump_stack *other = dump->stacks.v[i];
		long shared = other == stack ? -1 : shared_frames(other, stack);

		if (other->thread == 0 ? shared > 0 : !owner && shared == (long)stack->frames.n)
			owner = other;
	}
	return owner;
}

void
rp_dump_settle_threads(struct rp_dumps *dumps, struct rp_dump *dump)
{
	struct rp_dump_stack *stack = rp_dump_stack(dumps, dump, RP_SOME_THREAD), *owner;
	int32_t highest = -1;
	size_t at = 0;

	if (!stack)
		return;
	for (size_t i = 0; i < dump->stacks.n; i++) {
		highest = RP_MAX(highest, dump->stacks.v[i]->thread);
		at = dump->stacks.v[i] == stack ? i : at;
	}
	if ((owner = owner_of(dump, stack))) {
		join(dumps, owner, stack);
		dump->stacks.v[at] = dump->stacks.v[--dump->stacks.n];
	} else if (rp_dump_stack(dumps, dump, 0) || stack->frames.v[0].number > 0) {
		stack->thread = RP_MIN(highest, INT32_MAX - 1) + 1;
		if (stack->thread)
			rp_warn_later(
			    dumps->import, stack->line,
			    "a stack has no thread heading and matches no known thread, so it is shown as a new thread");
	} else {
		stack->thread = 0;
	}
}
