/* Unwinds captured threads and names their frames. Each library is read once for all processes. */
#include <rankpipe/record.h>

#include "grab/unwind.h"

/* Inlined frames must still fit under the limit. */
enum { MOST_FRAMES = RP_MAX_DEPTH / 2, MOST_TEXT = RP_MAX_LINE / 2 };

struct rp_unwinder {
	struct rp_symbols *symbols;
	struct rp_stack_walker *walker;
	struct rp_code_map code;
	RP_ARRAY(struct rp_str) frames; /* innermost first */
	struct rp_buf path;
};

struct rp_unwinder *
rp_unwinder_create(void)
{
	struct rp_unwinder *self = rp_alloc(1, sizeof(*self));

	self->symbols = rp_symbols_create();
	self->walker = rp_stack_walker_create(self->symbols);
	return self;
}

void
rp_unwinder_destroy(struct rp_unwinder *self)
{
	if (!self)
		return;
	rp_stack_walker_destroy(self->walker);
	rp_symbols_destroy(self->symbols);
	rp_code_map_clear(&self->code);
	rp_buf_free(&self->path);
	free(self->frames.v);
	free(self);
}

void
rp_unwinder_visit(struct rp_unwinder *self, pid_t tid)
{
	if (!rp_code_map_read(&self->code, tid))
		rp_code_map_clear(&self->code);
}

struct rp_str
rp_unwind(struct rp_unwinder *self, const struct rp_capture *capture)
{
	struct rp_thread_state thread = rp_capture_state(capture);
	const struct rp_stack *stack =
	    rp_stack_walk(self->walker, &self->code, &thread, MOST_FRAMES);
	size_t depth = 0, text = 0;

	self->frames.n = self->path.n = 0;
	for (size_t i = 0; i < stack->frames.n && depth < MOST_FRAMES && text < MOST_TEXT; i++) {
		const struct rp_stack_frame *frame = &stack->frames.v[i];
		struct rp_str frames = *RP_PUSH(self->frames) =
		    rp_symbols_frames(self->symbols, frame->address, frame->is_return_address);

		depth += rp_path_depth(frames);
		text += frames.n;
	}
	if (self->frames.n < stack->frames.n || stack->end == RP_STACK_TOO_DEEP)
		rp_buf_adds(&self->path, "<more frames>");
	while (self->frames.n) {
		rp_buf_adds(&self->path, self->path.n ? ";" : "");
		rp_buf_add(&self->path, self->frames.v[--self->frames.n]);
	}
	return rp_buf_str(&self->path);
}
