/* Unwinds and names samples, and keeps up with the libraries that the process loads and unloads. */
#include "sample/stack_namer.h"
#include "base/clock.h"
#include "base/hash.h"
enum { MOST_FRAMES = 2048, MOST_PYTHON_SEARCHES = 8 };

/* A module's first bytes hold its size and its build id. */
enum { FINGERPRINTED = 1024 };

#define CHECK_EVERY (100 * RP_MILLISECOND)

/* Reading the list of a process's mappings may take up to this fraction of the time. */
enum { READING_PART = 500, FREE_READS = 32 };

struct rp_stack_namer {
	struct rp_sites *sites;
	pid_t pid;
	struct rp_stack_walker *walker;
	struct rp_code_map code;
	int reads;
	int64_t next_read;
	struct rp_python *python;
	int python_searches;
	struct rp_sample_namer *names;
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
	self->names = rp_sample_namer_create();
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
	rp_sample_namer_destroy(self->names);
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

struct rp_sample_path
rp_name_stack(struct rp_stack_namer *self, pid_t tid, const struct rp_thread_state *thread,
              struct rp_sampled_stack *stack)
{
	struct rp_symbols *symbols = rp_sites_lock(self->sites);
	struct rp_sample_path named;

	stack->native = rp_stack_walk(self->walker, &self->code, thread, MOST_FRAMES);
	if (needs_new_map(self, stack->native, &thread->memory) && read_code(self, tid)) {
		stack->native = rp_stack_walk(self->walker, &self->code, thread, MOST_FRAMES);
		needs_new_map(self, stack->native,
		              &thread->memory); /* takes the new fingerprints */
	}
	stack->python = self->python;
	named = rp_name_sample(self->names, symbols, stack);
	rp_sites_unlock(self->sites);
	return named;
}
