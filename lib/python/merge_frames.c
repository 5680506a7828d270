/*
 * Puts Python frames among native frames. Each stands inside the call of the evaluation loop that
 * runs it. From 3.10 on, an address on the C stack tells that call, so no symbol is needed.
 */
#include "python/locations.h"

/* For an application that has Python linked in, where the file does not tell whose code it is. */
static const char interpreter_functions[] =
    "Py* _Py* pymain_* pyrun_* run_mod run_eval_code_obj cfunction_* method_vectorcall* slot_tp_* "
    "function_code_fastcall call_function do_call_core builtin_* gen_send* gen_iternext type_call "
    "thread_run t_bootstrap pythread_wrapper";

struct python_frame {
	const struct rp_python_location *location;
	size_t inside; /* the index of its native frame; their count if that is missing */
};

struct merger {
	struct rp_python *python;
	const struct rp_python_stack *stack;
	const struct rp_native_frame *native;
	size_t count;
	struct python_frame *frames; /* as in the stack */
	size_t first;                /* those before it are garbage */
	enum rp_python_style style;
	struct rp_buf *path;
};

static struct rp_str
function_of(const struct rp_native_frame *frame)
{
	struct rp_str path = frame->path;

	return rp_frame_split(rp_str_cut(&path, ';')).name;
}

static bool
is_interpreter(const struct merger *self, size_t i)
{
	const struct rp_python *python = self->python;
	uint64_t pc = self->native[i].pc;

	return rp_python_owns(python, pc) ||
	       (pc >= python->start && pc < python->end &&
	        rp_str_among(function_of(&self->native[i]), interpreter_functions));
}

static uint64_t
frame_size(const struct merger *self, size_t i)
{
	return i + 1 < self->count ? self->native[i + 1].sp - self->native[i].sp : 0;
}

static bool
is_in_loop(const struct merger *self, size_t i)
{
	return (self->native[i].pc >= self->python->eval_start &&
	        self->native[i].pc < self->python->eval_end) ||
	       rp_str_starts(function_of(&self->native[i]), "_PyEval_EvalFrameDefault");
}

static bool
holds(const struct merger *self, size_t i, uint64_t address)
{
	const struct rp_native_frame *frame = &self->native[i];

	return address - frame->sp < frame_size(self, i) && frame->pc >= self->python->start &&
	       frame->pc < self->python->end;
}

/* Returns false if the thread has moved on between the two stacks. */
static bool
place_by_address(struct merger *self)
{
	size_t outer = self->count;
	bool agree = true;

	for (size_t k = self->stack->frames.n; k-- > self->first;) {
		uint64_t address = self->stack->frames.v[k].c_stack;
		size_t i = RP_MIN(outer + 1, self->count);

		while (i > 0 && !holds(self, i - 1, address))
			i--;
		/* Beyond the outermost native frame, it is the unwinding that has stopped early. */
		if (i > 0)
			outer = i - 1;
		else if (self->count && address < self->native[self->count - 1].sp)
			agree = false;
		self->frames[k].inside = outer;
	}
	return agree;
}

/*
 * In 3.9 each Python frame has its own call of the loop. The loop's rarely run parts lie apart from
 * it, and have no name in a stripped file, but their frames have the same size.
 */
static void
place_by_count(struct merger *self)
{
	size_t *loops = rp_alloc(self->count, sizeof(*loops));
	size_t found = 0, wanted = self->stack->frames.n, skipped, rest = self->count;
	uint64_t size = 0;

	for (size_t i = self->count; i-- > 0;) {
		if (i && is_in_loop(self, i) && frame_size(self, i))
			size = frame_size(self, i);
		if (is_interpreter(self, i))
			rest = i;
	}
	for (size_t i = 0; i < self->count; i++)
		if (is_in_loop(self, i) ||
		    (size && frame_size(self, i) == size && is_interpreter(self, i) &&
		     rp_str_is(function_of(&self->native[i]), RP_UNNAMED)))
			rest = loops[found++] = i;
	skipped = found > wanted && !self->stack->is_cut ? found - wanted : 0;
	for (size_t k = 0; k < wanted; k++)
		self->frames[k].inside = k + skipped < found ? loops[k + skipped] : rest;
	free(loops);
}

/* They were sampled a moment before the Python frames were read, and had another caller. */
static void
drop_inner_native(struct merger *self)
{
	size_t dropped = self->frames[self->stack->frames.n - 1].inside;

	self->native += dropped;
	self->count -= dropped;
	for (size_t k = self->first; k < self->stack->frames.n; k++)
		self->frames[k].inside = 0;
}

static void
add_native(struct merger *self, size_t i)
{
	struct rp_str rest = self->native[i].path, text;

	if (!is_interpreter(self, i)) {
		rp_buf_adds(self->path, self->path->n && rest.n ? ";" : "");
		rp_buf_add(self->path, rest);
		return;
	}
	while (self->style == RP_PYTHON_SNAPSHOT && rp_path_next(&rest, &text)) {
		struct rp_frame frame = rp_frame_split(text);

		frame.type = RP_STR("interp");
		rp_path_add(self->path, frame);
	}
}

/* A frame that calls the user's own Python needs no name for the call: the next frame has it. */
static bool
calls_library(const struct merger *self, size_t k)
{
	const struct python_frame *frame = &self->frames[k];

	if (frame->location->is_library)
		return k == self->first;
	if (k == self->first || frame[-1].location->is_library)
		return true;
	for (size_t i = frame[-1].inside; i < frame->inside; i++)
		if (!is_interpreter(self, i))
			return true;
	return false;
}

static void
add_python(struct merger *self, size_t k)
{
	const struct rp_python_location *location = self->frames[k].location;

	rp_python_add_frame(self->path, location, self->style);
	if (self->style == RP_PYTHON_SNAPSHOT && location->name.n && calls_library(self, k))
		rp_python_add_callee(self->path, self->python, self->stack->frames.v[k]);
}

void
rp_python_merge(struct rp_python *python, const struct rp_python_stack *stack,
                const struct rp_native_frame *frames, size_t count, enum rp_python_style style,
                struct rp_buf *path)
{
	size_t left = stack->frames.n;
	struct merger self = {python, stack, frames, count, rp_alloc(left, sizeof(*self.frames)),
	                      left,   style, path};

	path->n = 0;
	while (self.first && (self.frames[self.first - 1].location =
	                          rp_python_locate(python, stack->frames.v[self.first - 1], false)))
		self.first--;
	if (!python->layout.thread.cframe && python->layout.linkage == RP_FRAME_OBJECTS) {
		place_by_count(&self);
	} else if (!place_by_address(&self) && style == RP_PYTHON_PROFILE) {
		drop_inner_native(&self);
	}
	for (size_t i = self.count + 1; i-- > 0;) {
		if (i < self.count)
			add_native(&self, i);
		for (; left > self.first && self.frames[left - 1].inside >= i; left--) {
			if (stack->is_cut && left == stack->frames.n)
				rp_path_add(path,
				            (struct rp_frame){.name = RP_STR("<more frames>")});
			add_python(&self, left - 1);
		}
	}
	/* Without Python frames, as in start-up, a profile must still have the time somewhere. */
	if (style == RP_PYTHON_PROFILE && count && self.first == stack->frames.n &&
	    rp_python_owns(python, frames->pc))
		rp_path_add(path, (struct rp_frame){.name = RP_STR("<python>")});
	free(self.frames);
}
