/* Names the frames of a sample, and decides whether its thread is idle. */
#include "grab/sample_path.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/hashtable.h"
#include "calltree/frame_names.h"

enum { MOST_KEPT_BYTES = 2 << 20 };

struct kept_path {
	struct rp_str path;
	struct rp_path_facts facts;
	bool is_in_probe, is_loading;
};

struct rp_sample_namer {
	RP_ARRAY(struct rp_native_frame) frames; /* of the last stack, innermost first */
	struct rp_table *paths;                  /* by the stack's text and the options */
	struct rp_arena arena;
	struct rp_table *parallel_callers; /* an rp_buf, by the function of an OpenMP region */
	struct rp_buf stack, path;
};

struct rp_sample_namer *
rp_sample_namer_create(void)
{
	struct rp_sample_namer *self = rp_alloc(1, sizeof(*self));

	self->paths = rp_table_create(sizeof(struct kept_path));
	self->parallel_callers = rp_table_create(sizeof(struct rp_buf));
	return self;
}

void
rp_sample_namer_destroy(struct rp_sample_namer *self)
{
	for (size_t i = 0; i < rp_table_count(self->parallel_callers); i++)
		rp_buf_free(rp_table_at(self->parallel_callers, i));
	rp_table_destroy(self->parallel_callers);
	rp_table_destroy(self->paths);
	rp_arena_free(&self->arena);
	rp_buf_free(&self->stack);
	rp_buf_free(&self->path);
	free(self->frames.v);
	free(self);
}

static void
name_frames(struct rp_sample_namer *self, struct rp_symbols *symbols,
            const struct rp_sampled_stack *stack)
{
	self->frames.n = self->stack.n = 0;
	for (size_t i = 0; i < stack->native->frames.n; i++) {
		const struct rp_stack_frame *frame = &stack->native->frames.v[i];

		*RP_PUSH(self->frames) =
		    (struct rp_native_frame){(rp_python_owns(stack->python, frame->registers.pc)
		                                  ? rp_symbols_bare_frame
		                                  : rp_symbols_profile_frames)(
		                                 symbols, frame->address, frame->is_return_address),
		                             frame->registers.pc, frame->registers.value[RP_SP]};
	}
	if (stack->python)
		rp_python_merge(stack->python, stack->python_stack, self->frames.v, self->frames.n,
		                RP_PYTHON_PROFILE, &self->stack);
	for (size_t i = self->frames.n; !stack->python && i-- > 0;)
		rp_path_extend(&self->stack, self->frames.v[i].path);
}

static const struct kept_path *
path_of_frames(struct rp_sample_namer *self, unsigned options)
{
	struct kept_path *kept;
	struct rp_str stack;
	bool fresh;

	if (rp_table_bytes(self->paths) > MOST_KEPT_BYTES) {
		rp_table_clear(self->paths);
		rp_arena_free(&self->arena);
	}
	rp_buf_addc(&self->stack, (char)options);
	kept = rp_table_put(self->paths, rp_buf_str(&self->stack), &fresh);
	stack = rp_str_head(rp_buf_str(&self->stack), self->stack.n - 1);
	if (fresh) {
		kept->facts = rp_profile_path(&self->path, stack, options);
		kept->path = rp_arena_copy(&self->arena, rp_buf_str(&self->path));
		kept->is_in_probe = rp_str_find(stack, "|librankpipe-probe");
		kept->is_loading = rp_str_find(rp_str_cut(&stack, ';'), "|ld-");
	}
	return kept;
}

static bool
is_idle_python(struct rp_sample_namer *self, const struct rp_sampled_stack *stack)
{
	if (!stack->python || !stack->python_stack->frames.n)
		return false;
	rp_python_merge(stack->python, stack->python_stack, self->frames.v, self->frames.n,
	                RP_PYTHON_SNAPSHOT, &self->stack);
	rp_stack_tidy(&self->path, rp_buf_str(&self->stack));
	return rp_stack_is_idle(rp_buf_str(&self->path));
}

/* For a thread other than the main one. At a barrier or a condition, a worker has nothing to do. */
static bool
is_idle(const struct kept_path *kept, enum rp_wait_reason reason)
{
	return !kept->facts.has_user_code || kept->facts.is_mpi_thread ||
	       reason == RP_WAITS_FOR_THREADS ||
	       (kept->facts.may_be_idle &&
	        (reason > RP_WAITS_FOR_FILE || rp_str_ends(kept->path, "sched_yield||lib")));
}

/*
 * A worker's stack starts at the parallel region. It gets the callers with which the thread that
 * started the region was last seen there.
 */
static struct rp_str
with_parallel_callers(struct rp_sample_namer *self, const struct kept_path *kept)
{
	size_t start = kept->facts.parallel_part - 1;
	struct rp_str inner = rp_str_from(kept->path, start);
	struct rp_buf *callers = rp_table_put(self->parallel_callers,
	                                      rp_frame_split(rp_str_cut(&inner, ';')).name, NULL);

	if (!kept->facts.is_worker) {
		callers->n = 0;
		rp_buf_add(callers, rp_str_head(kept->path, start));
		return kept->path;
	}
	self->path.n = 0;
	rp_buf_add(&self->path, rp_buf_str(callers));
	rp_buf_add(&self->path, kept->path);
	return rp_buf_str(&self->path);
}

struct rp_sample_path
rp_name_sample(struct rp_sample_namer *self, struct rp_symbols *symbols,
               const struct rp_sampled_stack *stack)
{
	struct rp_sample_path named = {.is_whole = stack->native->end == RP_STACK_WHOLE};
	const struct kept_path *kept;
	enum rp_wait_reason reason;

	name_frames(self, symbols, stack);
	kept = path_of_frames(self, stack->options | (named.is_whole ? 0 : RP_PATH_IS_CUT));
	reason = rp_wait_reason_at(kept->path, kept->facts.end, stack->reason);
	named.wait = rp_wait_frame(reason);
	named.is_idle =
	    !stack->is_main && (is_idle(kept, reason) || (reason && is_idle_python(self, stack)));
	named.is_in_mpi = kept->facts.end == RP_ENDS_IN_MPI;
	named.is_in_probe = kept->is_in_probe;
	named.is_loading = kept->is_loading;
	named.path = kept->facts.parallel_part && named.is_whole ? with_parallel_callers(self, kept)
	                                                         : kept->path;
	named.lacks_callers = kept->facts.is_worker && named.path.n == kept->path.n;
	return named;
}

int64_t
rp_varied_pause(int64_t average)
{
	return average / 2 + (int64_t)(rp_mix((uint64_t)rp_now(), 0) % ((uint64_t)average + 1));
}
