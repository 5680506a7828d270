/* Copies the chain of a thread's Python frames out of the process. */
#include "base/procfs.h"
#include "python/objects.h"

/* The limits also end a walk through a list that is changing or damaged. */
enum { MOST_INTERPRETERS = 256, MOST_THREADS = 1 << 14, MOST_FRAMES = 1 << 13, TRIES = 8 };

/* Where glibc keeps the kernel's id of a thread, from its pthread_t. */
#ifdef __aarch64__
enum { TID_IN_PTHREAD = 0xd0 };
#else
enum { TID_IN_PTHREAD = 0x2d0 };
#endif

static bool
is_thread(const struct rp_python *python, const struct rp_python_head *state, pid_t tid)
{
	const struct rp_python_layout *layout = &python->layout;
	uint64_t pthread = rp_python_word(state, layout->thread.thread_id);

	if (layout->thread.native_thread_id)
		return rp_python_word(state, layout->thread.native_thread_id) == (uint64_t)tid;
	return (pid_t)rp_target_word(&python->target, pthread + TID_IN_PTHREAD) == tid;
}

static uint64_t
innermost_frame(const struct rp_python *python, const struct rp_python_head *state)
{
	const struct rp_python_layout *layout = &python->layout;

	if (layout->thread.frame)
		return rp_python_word(state, layout->thread.frame);
	return rp_target_word(&python->target, rp_python_word(state, layout->thread.cframe) +
	                                           layout->cframe.current_frame);
}

/* A thread has a state in each interpreter that it has entered. This finds one that runs code. */
static uint64_t
find_state(const struct rp_python *python, pid_t tid)
{
	const struct rp_target *target = &python->target;
	const struct rp_python_layout *layout = &python->layout;
	uint64_t interpreter = rp_target_word(target, python->runtime + layout->roots.interpreters);
	struct rp_python_head state;
	int threads = 0;

	for (int i = 0; interpreter && i < MOST_INTERPRETERS; i++) {
		for (uint64_t at = rp_target_word(target, interpreter + layout->roots.threads);
		     threads++ < MOST_THREADS &&
		     rp_python_read_head(python, at, layout->thread.thread_id + 8U, &state);
		     at = rp_python_word(&state, layout->thread.next))
			if (is_thread(python, &state, tid) && innermost_frame(python, &state))
				return at;
		interpreter = rp_target_word(target, interpreter + layout->roots.next);
	}
	return 0;
}

/* Ties the frames from *FIRST on to the call of the evaluation loop that has ADDRESS. */
static void
tie(struct rp_python_stack *stack, size_t *first, uint64_t address)
{
	while (*first < stack->frames.n)
		stack->frames.v[(*first)++].c_stack = address;
}

/* Returns whether the chain ends as it should. */
static bool
walk(const struct rp_python *python, const struct rp_python_head *state,
     struct rp_python_stack *stack)
{
	const struct rp_python_layout *layout = &python->layout;
	uint64_t cframe = layout->thread.cframe ? rp_python_word(state, layout->thread.cframe) : 0;
	uint64_t at = innermost_frame(python, state);
	struct rp_python_head frame;
	size_t untied = 0;

	stack->frames.n = 0;
	for (int steps = 0; at; at = rp_python_word(&frame, layout->frame.previous)) {
		if (steps++ == MOST_FRAMES ||
		    !rp_python_read_head(python, at, layout->frame.instruction + 8U, &frame))
			return false;
		if (layout->linkage == RP_ENTRY_FRAMES &&
		    frame.bytes[layout->frame.owner] >= RP_PY_FIRST_ENTRY_OWNER) {
			tie(stack, &untied, at);
			continue;
		}
		/* From 3.14 on, the low bits of a reference are flags. */
		*RP_PUSH(stack->frames) = (struct rp_python_frame){
		    .code = rp_python_read_code(python, rp_python_word(&frame, layout->frame.code) &
		                                            ~UINT64_C(7)),
		    .instruction = rp_python_word(&frame, layout->frame.instruction)};
		if (layout->linkage == RP_FRAME_OBJECTS ||
		    (layout->linkage == RP_ENTRY_FLAG && frame.bytes[layout->frame.is_entry])) {
			tie(stack, &untied, cframe);
			if (cframe)
				cframe = rp_target_word(&python->target,
				                        cframe + layout->cframe.previous);
		}
	}
	return untied == stack->frames.n;
}

/* A generator that has yielded since the walk began no longer points to its caller. */
static bool
ends_in_function(const struct rp_python_stack *stack)
{
	return stack->frames.n &&
	       !(stack->frames.v[stack->frames.n - 1].code.flags & RP_PY_RESUMABLE);
}

void
rp_python_read(const struct rp_python *python, pid_t tid, struct rp_python_stack *stack)
{
	struct rp_python_head state;

	stack->frames.n = 0;
	stack->is_cut = false;
	if (!python)
		return;
	if (python->has_own_pids)
		tid = rp_proc_inner_id(tid);
	if (!rp_python_read_head(python, stack->thread_state, 1, &state) ||
	    !is_thread(python, &state, tid) || !innermost_frame(python, &state)) {
		if (!(stack->thread_state = find_state(python, tid)))
			return;
		rp_python_read_head(python, stack->thread_state, 0, &state);
	}
	for (int tries = 1;; tries++) {
		stack->is_cut = !walk(python, &state, stack) || !ends_in_function(stack);
		if (!stack->is_cut || tries == TRIES || stack->frames.n > MOST_FRAMES / 4)
			return;
		rp_python_read_head(python, stack->thread_state, 0, &state);
	}
}

void
rp_python_stack_free(struct rp_python_stack *stack)
{
	free(stack->frames.v);
	*stack = (struct rp_python_stack){0};
}
