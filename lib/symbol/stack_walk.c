/*
 * Follows the unwind tables from frame to frame. They can fail: a blocked thread's frame pointer is
 * not known, and assembler code may have no tables or wrong ones. Then the stack is searched for
 * the frame's return address, and a candidate counts only if it leads to the thread's start.
 */
#include "symbol/stack_walk.h"
#include "symbol/instructions.h"
#include "symbol/unwind_step.h"

enum { PAGE = 4096, SEARCHED = 256 << 10, MOST_SEARCHES = 8, MOST_CANDIDATES = 32 };

struct rp_stack_walker {
	struct rp_symbols *symbols;
	struct rp_stepper *stepper;
	struct rp_stack stack;

	struct rp_code_map *code;
	const struct rp_thread_state *thread;
	struct rp_target stack_memory;
	size_t most_frames;
	uint64_t page_start; /* of the last page of the stack that was read past the copy, or 0 */
	char page[PAGE];
};

static size_t
read_stack(void *context, uint64_t address, void *to, size_t size)
{
	struct rp_stack_walker *self = context;
	const struct rp_thread_state *thread = self->thread;
	uint64_t offset = address - thread->copy_start, page = address / PAGE * PAGE;

	if (offset < thread->copy.n && thread->copy.n - offset >= size) {
		memcpy(to, thread->copy.p + offset, size);
		return size;
	}
	self->stack.left_copy |= address >= thread->copy_start;
	if (!page || address - page + size > PAGE)
		return thread->memory.read(thread->memory.context, address, to, size);
	if (page != self->page_start) {
		self->page_start = 0;
		if (thread->memory.read(thread->memory.context, page, self->page, PAGE) != PAGE)
			return thread->memory.read(thread->memory.context, address, to, size);
		self->page_start = page;
	}
	memcpy(to, self->page + (address - page), size);
	return size;
}

static bool
read_word(struct rp_stack_walker *self, uint64_t address, uint64_t *word)
{
	return read_stack(self, address, word, sizeof(*word)) == sizeof(*word);
}

struct rp_stack_walker *
rp_stack_walker_create(struct rp_symbols *symbols)
{
	struct rp_stack_walker *self = rp_alloc(1, sizeof(*self));

	self->symbols = symbols;
	self->stepper = rp_stepper_create(symbols);
	self->stack_memory = (struct rp_target){.read = read_stack, .context = self};
	return self;
}

void
rp_stack_walker_destroy(struct rp_stack_walker *self)
{
	if (!self)
		return;
	rp_stepper_destroy(self->stepper);
	free(self->stack.frames.v);
	free(self);
}

static struct rp_stack_frame *
last_frame(const struct rp_stack_walker *self)
{
	return &self->stack.frames.v[self->stack.frames.n - 1];
}

static void
add_frame(struct rp_stack_walker *self, const struct rp_registers *registers, bool is_return)
{
	*RP_PUSH(self->stack.frames) = (struct rp_stack_frame){
	    *registers,
	    rp_code_map_translate(self->code, self->symbols, registers->pc - is_return) + is_return,
	    0, is_return};
}

/* Where the function of FRAME starts in the process, or 0. */
static uint64_t
function_of(const struct rp_stack_walker *self, const struct rp_stack_frame *frame)
{
	uint64_t start =
	    rp_symbols_function_start(self->symbols, frame->address - frame->is_return_address);

	return start ? frame->registers.pc - (frame->address - start) : 0;
}

/* Adds frames for as long as the tables go, and returns why they go no further. */
static enum rp_step_result
follow_tables(struct rp_stack_walker *self)
{
	while (self->stack.frames.n < self->most_frames) {
		struct rp_stack_frame *frame = last_frame(self);
		uint64_t sp = frame->registers.value[RP_SP];
		struct rp_registers caller;
		enum rp_step_result result = rp_unwind_step(
		    self->stepper, &self->stack_memory, frame->address - frame->is_return_address,
		    &frame->registers, &caller, &frame->cfa);

		if (result == RP_STEP_FAILED &&
		    rp_symbols_is_at_entry(self->symbols, frame->address))
			return RP_STEP_AT_START; /* The loader has no tables for that code. */
		if (result > RP_STEP_OUT_OF_HANDLER)
			return result;
		if (result == RP_STEP_TO_CALLER && frame->cfa < sp + frame->is_return_address)
			return RP_STEP_FAILED;
		if (result == RP_STEP_TO_CALLER && !rp_code_map_find(self->code, caller.pc - 1)) {
			self->stack.left_code = true;
			return RP_STEP_FAILED;
		}
		add_frame(self, &caller, result == RP_STEP_TO_CALLER);
	}
	return RP_STEP_AT_START;
}

static bool
is_return_address(const struct rp_stack_walker *self, uint64_t word, uint64_t *callee)
{
	return rp_code_map_find(self->code, word - 1) &&
	       rp_follows_call(&self->thread->memory, word, callee);
}

/*
 * Goes on as if SLOT held the last frame's return address. A frame that KEEPS_FP has its caller's
 * frame pointer just below. Returns RP_STEP_FAILED, and adds nothing, if that leads nowhere.
 */
static enum rp_step_result
try_slot(struct rp_stack_walker *self, uint64_t slot, bool keeps_fp)
{
	size_t count = self->stack.frames.n;
	struct rp_registers caller = {0};
	enum rp_step_result result;
	uint64_t fp;

	if (!read_word(self, slot, &caller.pc))
		return RP_STEP_FAILED;
	rp_register_set(&caller, RP_SP, slot + 8);
	if (keeps_fp && read_word(self, slot - 8, &fp))
		rp_register_set(&caller, RP_FP, fp);
	add_frame(self, &caller, true);
	if ((result = follow_tables(self)) == RP_STEP_FAILED) {
		self->stack.frames.n = count;
	} else if (keeps_fp) {
		self->stack.frames.v[count - 1].cfa = slot + 8;
		rp_register_set(&self->stack.frames.v[count - 1].registers, RP_FP, slot - 8);
	}
	return result;
}

/*
 * A frame may hold stale return addresses from earlier calls. So prefer a call of this very
 * function, then an indirect call, then any call, since the callee may have jumped here.
 */
static enum rp_step_result
search_for_caller(struct rp_stack_walker *self, bool keeps_fp)
{
	const struct rp_registers *registers = &last_frame(self)->registers;
	uint64_t function = function_of(self, last_frame(self)), pc = registers->pc;
	uint64_t sp = registers->value[RP_SP] & ~UINT64_C(7), word, callee;
	uint64_t first = sp + (keeps_fp ? rp_least_frame_size(&self->thread->memory, function) : 0);
	uint64_t candidates[2][MOST_CANDIDATES];
	size_t counts[2] = {0};
	enum rp_step_result result;

	for (uint64_t slot = first; slot < first + SEARCHED && counts[0] < MOST_CANDIDATES &&
	                            counts[1] < MOST_CANDIDATES && read_word(self, slot, &word);
	     slot += 8) {
		if (!is_return_address(self, word, &callee))
			continue;
		if ((callee && callee == function) || (keeps_fp && slot == first)) {
			if ((result = try_slot(self, slot, keeps_fp)) != RP_STEP_FAILED)
				return result;
		} else if (!function || word < function || word > pc) {
			candidates[function && callee][counts[function && callee]++] = slot;
		}
	}
	for (int direct = 0; direct < 2; direct++)
		for (size_t i = 0; i < counts[direct]; i++)
			if ((result = try_slot(self, candidates[direct][i], keeps_fp)) !=
			    RP_STEP_FAILED)
				return result;
	return RP_STEP_FAILED;
}

/* Code without tables may still keep a frame pointer, as generated code does. */
static enum rp_step_result
follow_frame_pointers(struct rp_stack_walker *self)
{
	struct rp_registers registers = last_frame(self)->registers;
	size_t count = self->stack.frames.n;
	enum rp_step_result result = RP_STEP_FAILED;
	uint64_t callee;

	while (result == RP_STEP_FAILED && self->stack.frames.n < self->most_frames &&
	       rp_register_is_known(&registers, RP_FP)) {
		uint64_t fp = registers.value[RP_FP];
		bool at_bottom = fp - registers.value[RP_SP] >= SEARCHED;

		registers.known = 0;
		rp_register_set(&registers, RP_SP, fp + 16);
		if (at_bottom || !read_word(self, fp + 8, &registers.pc) ||
		    !read_word(self, fp, &fp) || !is_return_address(self, registers.pc, &callee))
			break;
		rp_register_set(&registers, RP_FP, fp);
		add_frame(self, &registers, true);
		result = follow_tables(self);
		registers = last_frame(self)->registers;
	}
	if (result == RP_STEP_FAILED)
		self->stack.frames.n = count;
	return result;
}

/* Wrong tables may have taken some other pointer to code for a return address. */
static void
drop_false_frames(struct rp_stack_walker *self)
{
	uint64_t callee;

	while (self->stack.frames.n > 1 && last_frame(self)->is_return_address &&
	       !is_return_address(self, last_frame(self)->registers.pc, &callee))
		self->stack.frames.n--;
}

const struct rp_stack *
rp_stack_walk(struct rp_stack_walker *self, struct rp_code_map *code,
              const struct rp_thread_state *thread, size_t most_frames)
{
	struct rp_stack *stack = &self->stack;
	enum rp_step_result result;

	self->code = code;
	self->thread = thread;
	self->most_frames = most_frames;
	self->page_start = stack->frames.n = 0;
	stack->left_copy = false;
	stack->left_code = !rp_code_map_find(code, thread->registers.pc);
	add_frame(self, &thread->registers, false);
	result = follow_tables(self);
	for (int searches = 0; result != RP_STEP_AT_START && searches < MOST_SEARCHES; searches++) {
		bool keeps_fp = result == RP_STEP_NEEDS_REGISTER;

		if (!keeps_fp)
			drop_false_frames(self);
		if (keeps_fp || function_of(self, last_frame(self)) ||
		    (result = follow_frame_pointers(self)) == RP_STEP_FAILED)
			result = search_for_caller(self, keeps_fp);
		if (result == RP_STEP_FAILED)
			break;
	}
	stack->end = stack->frames.n >= most_frames ? RP_STACK_TOO_DEEP
	             : result == RP_STEP_AT_START   ? RP_STACK_WHOLE
	                                            : RP_STACK_BROKEN;
	return stack;
}
