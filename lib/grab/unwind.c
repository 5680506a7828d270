/* Unwinds captured threads and names their frames. Each library is read once for all processes. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "grab/sample_path.h"
#include "grab/unwind.h"

struct rp_unwinder {
	struct rp_symbols *symbols;
	struct rp_stack_walker *walker;
	struct rp_code_map code;
	struct rp_describer *describer;
	struct rp_sample_namer *namer;
	const struct rp_stack *last;
	struct rp_buf path;
};

/* The vector registers of a thread that is read without a stop stay unknown. */
static void
read_extras(struct rp_capture *capture)
{
	struct rp_capture_extras *extras = capture->context;

	rp_python_read(extras->python, capture->tid, &extras->python_stack);
	extras->has_vectors =
	    extras->wants_vectors &&
	    ptrace(PTRACE_GETREGSET, capture->tid, (void *)NT_PRFPREG,
	           &(struct iovec){extras->vectors, sizeof(extras->vectors)}) == 0;
}

void
rp_capture_also(struct rp_capture *capture, struct rp_capture_extras *extras,
                struct rp_python *python, bool for_vars)
{
	extras->python = python;
	extras->python_stack.thread_state = 0;
	extras->wants_vectors = for_vars;
	capture->while_still = read_extras;
	capture->context = extras;
}

struct rp_unwinder *
rp_unwinder_create(void)
{
	struct rp_unwinder *self = rp_alloc(1, sizeof(*self));

	self->symbols = rp_symbols_create();
	self->walker = rp_stack_walker_create(self->symbols);
	self->describer = rp_describer_create(self->symbols);
	self->namer = rp_sample_namer_create();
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
	rp_describer_destroy(self->describer);
	rp_sample_namer_destroy(self->namer);
	rp_buf_free(&self->path);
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
	const struct rp_capture_extras *extras = capture->context;

	self->last = rp_stack_walk(self->walker, &self->code, &thread, RP_MOST_WALKED);
	return rp_describe_path(self->describer, self->last, extras ? extras->python : NULL,
	                        extras ? &extras->python_stack : NULL);
}

struct rp_str
rp_unwind_for_profile(struct rp_unwinder *self, const struct rp_capture *capture, bool is_main)
{
	const struct rp_capture_extras *extras = capture->context;
	struct rp_sampled_stack stack = {
	    .native = self->last,
	    .python = extras->python,
	    .python_stack = &extras->python_stack,
	    .reason = rp_wait_reason_of(capture->tid, &capture->call, capture->was_blocked),
	    .is_main = is_main,
	    .options = RP_PATH_KEEPS_PMPI};
	struct rp_sample_path sample = rp_name_sample(self->namer, self->symbols, &stack);

	self->path.n = 0;
	if (!sample.is_idle) {
		rp_buf_add(&self->path, sample.path);
		rp_path_extend(&self->path, sample.wait);
	}
	return rp_buf_str(&self->path);
}

void
rp_unwind_vars(struct rp_unwinder *self, const struct rp_capture *capture, rp_var_writer *write,
               void *context)
{
	struct rp_thread_state thread = rp_capture_state(capture);
	const struct rp_capture_extras *extras = capture->context;

	rp_describe_vars(self->describer, &self->code, &thread,
	                 extras && extras->has_vectors ? extras->vectors + RP_FIRST_VECTOR_BYTE
	                                               : NULL,
	                 write, context);
}
