/* Unwinds and names samples, and keeps up with the libraries that the process loads and unloads. */
#include "sample/stack_namer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/hashtable.h"
#include "calltree/frame_names.h"

enum { MOST_FRAMES = 2048, MOST_KEPT_BYTES = 2 << 20, MOST_PYTHON_SEARCHES = 8 };

/* A module's first bytes hold its size and its build id. */
enum { FINGERPRINTED = 1024 };

#define CHECK_EVERY (100 * RP_MILLISECOND)

/* Reading the list of a process's mappings may take up to this fraction of the time. */
enum { READING_PART = 500, FREE_READS = 32 };

struct kept_path {
	struct rp_str path;
	struct rp_path_facts facts;
	bool is_in_probe, is_loading;
};

struct rp_stack_namer {
	struct rp_sites *sites;
	pid_t pid;
	struct rp_stack_walker *walker;
	struct rp_code_map code;
	int reads;
	int64_t next_read;
	struct rp_python *python;
	int python_searches;

	RP_ARRAY(struct rp_native_frame) frames; /* of the last stack, innermost first */
	struct rp_table *paths;                  /* by the stack's text and the options */
	struct rp_arena arena;
	struct rp_buf stack, path;
};

/* A program that has Python linked in has it from the start; any other loads it by that name. */
static bool
may_have_python(const struct rp_stack_namer *self)
{
	for (size_t i = 0; i < self->code.ranges.n; i++)
		if (rp_str_among(rp_str_basename(self->code.ranges.v[i].module.path),
		                 "python* libpython*"))
			return self->python_searches < MOST_PYTHON_SEARCHES;
	return !self->python_searches;
}

/* Once the process has ended, its last map stays. */
static bool
read_code(struct rp_stack_namer *self, pid_t tid)
{
	int64_t spent = -rp_clock(CLOCK_THREAD_CPUTIME_ID);
	bool ok = rp_code_map_read(&self->code, tid);

	spent += rp_clock(CLOCK_THREAD_CPUTIME_ID);
	if (++self->reads > FREE_READS)
		self->next_read = rp_now() + spent * READING_PART;
	if (ok && !self->python && may_have_python(self)) {
		self->python_searches++;
		self->python = rp_python_attach(self->pid, true);
	}
	return ok;
}

struct rp_stack_namer *
rp_stack_namer_create(struct rp_sites *sites, pid_t pid)
{
	struct rp_stack_namer *self = rp_alloc(1, sizeof(*self));

	self->sites = sites;
	self->pid = pid;
	self->walker = rp_stack_walker_create(rp_sites_lock(sites));
	rp_sites_unlock(sites);
	self->paths = rp_table_create(sizeof(struct kept_path));
	read_code(self, pid);
	return self;
}

void
rp_stack_namer_destroy(struct rp_stack_namer *self)
{
	if (!self)
		return;
	rp_stack_walker_destroy(self->walker);
	rp_code_map_clear(&self->code);
	rp_python_close(self->python);
	rp_table_destroy(self->paths);
	rp_arena_free(&self->arena);
	rp_buf_free(&self->stack);
	rp_buf_free(&self->path);
	free(self->frames.v);
	free(self);
}

const struct rp_python *
rp_stack_namer_python(const struct rp_stack_namer *self)
{
	return self->python;
}

/* After dlclose, another library may have the same addresses. */
static bool
is_replaced(struct rp_code_range *range, const struct rp_target *memory, int64_t now)
{
	char start[FINGERPRINTED];
	uint64_t before = range->fingerprint;

	if (!range->module.path.n || now - range->checked_at < CHECK_EVERY)
		return false;
	range->checked_at = now;
	range->fingerprint = rp_target_read(memory, range->file_start, start, sizeof(start))
	                         ? rp_hash((struct rp_str){start, sizeof(start)})
	                         : 1;
	return before && before != range->fingerprint;
}

static bool
needs_new_map(struct rp_stack_namer *self, const struct rp_stack *stack,
              const struct rp_target *memory)
{
	int64_t now = rp_now();

	for (size_t i = 0; i < stack->frames.n; i++) {
		struct rp_code_range *range =
		    rp_code_map_find(&self->code, stack->frames.v[i].registers.pc);

		if (range && is_replaced(range, memory, now))
			return true;
	}
	return (stack->left_code || stack->end == RP_STACK_BROKEN) && now >= self->next_read;
}

static const struct rp_stack *
walk(struct rp_stack_namer *self, pid_t tid, const struct rp_thread_state *thread)
{
	struct rp_symbols *symbols = rp_sites_lock(self->sites);
	const struct rp_stack *stack =
	    rp_stack_walk(self->walker, &self->code, thread, MOST_FRAMES);

	if (needs_new_map(self, stack, &thread->memory) && read_code(self, tid)) {
		stack = rp_stack_walk(self->walker, &self->code, thread, MOST_FRAMES);
		needs_new_map(self, stack, &thread->memory); /* takes the new fingerprints */
	}
	self->frames.n = 0;
	for (const struct rp_stack_frame *frame = stack->frames.v;
	     frame < stack->frames.v + stack->frames.n; frame++)
		*RP_PUSH(self->frames) = (struct rp_native_frame){
		    rp_symbols_profile_frames(symbols, frame->address, frame->is_return_address),
		    frame->registers.pc, frame->registers.value[RP_SP]};
	rp_sites_unlock(self->sites);
	return stack;
}

static const struct kept_path *
path_of_stack(struct rp_stack_namer *self, unsigned options)
{
	struct kept_path *kept;
	bool fresh;

	if (rp_table_bytes(self->paths) > MOST_KEPT_BYTES) {
		rp_table_clear(self->paths);
		rp_arena_free(&self->arena);
	}
	rp_buf_addc(&self->stack, (char)options);
	kept = rp_table_put(self->paths, rp_buf_str(&self->stack), &fresh);
	self->stack.n--;
	if (fresh) {
		kept->facts = rp_profile_path(&self->path, rp_buf_str(&self->stack), options);
		kept->path = rp_arena_copy(&self->arena, rp_buf_str(&self->path));
		struct rp_str stack = rp_buf_str(&self->stack);

		kept->is_loading = rp_str_find(rp_str_cut(&stack, ';'), "|ld-");
		kept->is_in_probe = rp_str_find(rp_buf_str(&self->stack), "|librankpipe-probe");
	}
	return kept;
}

struct rp_named_stack
rp_name_stack(struct rp_stack_namer *self, pid_t tid, const struct rp_thread_state *thread,
              const struct rp_python_stack *python, unsigned options)
{
	const struct rp_stack *stack = walk(self, tid, thread);
	bool is_whole = stack->end == RP_STACK_WHOLE;
	const struct kept_path *kept;

	self->stack.n = 0;
	if (self->python)
		rp_python_merge(self->python, python, self->frames.v, self->frames.n,
		                RP_PYTHON_PROFILE, &self->stack);
	for (size_t i = self->frames.n; !self->python && i-- > 0;)
		rp_path_extend(&self->stack, self->frames.v[i].path);
	kept = path_of_stack(self, options | (is_whole ? 0 : RP_PATH_IS_CUT));
	return (struct rp_named_stack){kept->path,        kept->facts,      is_whole,
	                               kept->is_in_probe, kept->is_loading, stack->left_copy};
}

bool
rp_stack_namer_is_idle_python(struct rp_stack_namer *self, const struct rp_python_stack *python)
{
	if (!python->frames.n)
		return false;
	rp_python_merge(self->python, python, self->frames.v, self->frames.n, RP_PYTHON_SNAPSHOT,
	                &self->stack);
	rp_stack_tidy(&self->path, rp_buf_str(&self->stack));
	return rp_stack_is_idle(rp_buf_str(&self->path));
}
