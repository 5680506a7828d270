/* Turns core files into proc, stack and var records. */
#include <elf.h>
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "base/launcher.h"
#include "calltree/function_frames.h"
#include "core/binaries.h"
#include "core/signal_frame.h"
#include "import/common.h"
#include "import/input.h"
#include "vars/thread_records.h"

/* A record that lacks only its rank. */
struct record {
	enum rp_kind kind;
	struct rp_id id;
	struct rp_str path, attrs;
};

struct process {
	RP_ARRAY(struct record) records;
	struct rp_arena arena;
};

/* Lasts from one core to the next, so that each library is read once. */
struct reader {
	struct rp_import *import;
	struct rp_binaries *binaries;
	struct rp_symbols *symbols;
	struct rp_stack_walker *walker;
	struct rp_describer *describer;
	struct rp_rankset ranks;
	struct rp_buf job;
	RP_ARRAY(struct process) unranked; /* they are numbered once all ranks are known */

	/* Of the core being read. */
	struct rp_core core;
	struct rp_code_map code;
	struct rp_python *python;
	struct rp_death death;
	struct process process;
	struct rp_id id;
	struct rp_buf path, attrs;
};

static void
add_record(struct reader *self, enum rp_kind kind, struct rp_str path, struct rp_str attrs)
{
	struct process *process = &self->process;

	*RP_PUSH(process->records) =
	    (struct record){kind, self->id, rp_arena_copy(&process->arena, path),
	                    rp_arena_copy(&process->arena, attrs)};
}

static void
write_process(struct rp_import *import, struct process *process, int32_t rank, bool is_numbered)
{
	struct rp_buf attrs = {0};

	for (size_t i = 0; i < process->records.n; i++) {
		struct record *record = &process->records.v[i];

		attrs.n = 0;
		rp_buf_add(&attrs, record->attrs);
		if (is_numbered && record->kind == RP_PROC)
			rp_attr_add_number(&attrs, "numbered", 1);
		rp_id_set(&record->id, RP_RANK, rank);
		rp_write_for(import->out, record->id, NULL,
		             (struct rp_fields){.kind = record->kind,
		                                .path = record->path,
		                                .attrs = rp_buf_str(&attrs)});
	}
	rp_buf_free(&attrs);
	rp_arena_free(&process->arena);
	free(process->records.v);
}

/*
 * Sets the death from the signal of THREAD, and returns how many frames of its STACK are a
 * handler's. gcore's cores have the signal with which it stopped the process, or none.
 */
static size_t
read_death(struct reader *self, const struct rp_core_thread *thread, const struct rp_stack *stack)
{
	struct rp_target memory = rp_core_target(&self->core);
	siginfo_t info = self->core.signal;
	int signal = info.si_signo ? info.si_signo : thread->signal;
	size_t handler;

	if (!signal || signal == SIGSTOP || signal == SIGCONT || signal == SIGINT ||
	    signal == SIGTERM)
		return 0;
	handler = rp_find_first_signal(&memory, stack, &info);
	self->death = (struct rp_death){
	    RP_DIED_OF_SIGNAL, signal, .address = (uintptr_t)info.si_addr,
	    .has_address = (signal == SIGSEGV || signal == SIGBUS) && info.si_code > 0 &&
	                   info.si_code != SI_KERNEL,
	    .was_sent = signal == SIGQUIT ||
	                (info.si_signo && info.si_code <= 0 && info.si_pid != self->core.pid)};
	return handler;
}

static void
add_var(void *context, struct rp_str path, struct rp_str attrs)
{
	add_record(context, RP_VAR, path, attrs);
}

static void
add_stack(struct reader *self, const struct rp_stack *stack, int32_t tid, bool is_fault)
{
	struct rp_python_stack python_stack = {0};
	for (size_t i = 0; i < stack->frames.n; i++)
		rp_binaries_explain(self->binaries, &self->core, stack->frames.v[i].registers.pc,
		                    self->import);
	rp_python_read(self->python, tid, &python_stack);
	self->path.n = 0;
	rp_buf_adds(&self->path, stack->end == RP_STACK_BROKEN ? RP_UNKNOWN_CALLERS ";" : "");
	rp_buf_add(&self->path,
	           rp_describe_path(self->describer, stack, self->python, &python_stack));
	add_record(self, RP_STACK, rp_buf_str(&self->path), rp_str(is_fault ? "fault=1" : ""));
	rp_python_stack_free(&python_stack);
}

static void
add_thread(struct reader *self, const struct rp_core_thread *thread, int32_t number)
{
	struct rp_thread_state state = {thread->registers, .memory = rp_core_target(&self->core)};
	struct rp_stack stack = *rp_stack_walk(self->walker, &self->code, &state, RP_MOST_WALKED);
	bool has_signal = thread == self->core.threads.v;
	size_t handler = has_signal ? read_death(self, thread, &stack) : 0;
	bool is_fault = has_signal && self->death.cause && !self->death.was_sent;

	stack.frames.v += handler;
	stack.frames.n -= handler;
	rp_id_set_physical(&self->id, RP_THREAD, number, (uint64_t)thread->tid);
	add_stack(self, &stack, thread->tid, is_fault);
	if (self->import->options->vars)
		rp_describe_vars(self->describer, &self->code, &state,
		                 !handler && thread->vectors.n >= RP_VECTOR_BYTES
		                     ? thread->vectors.p + RP_FIRST_VECTOR_BYTE
		                     : NULL,
		                 add_var, self);
}

/* The main thread first, and then by tid, which mostly is the order in which they started. */
static int
compare_threads(const void *a, const void *b, void *context)
{
	const struct rp_core *core = context;
	int32_t x = core->threads.v[*(const size_t *)a].tid,
	        y = core->threads.v[*(const size_t *)b].tid;

	return RP_COMPARE((uint32_t)x - (uint32_t)core->pid, (uint32_t)y - (uint32_t)core->pid);
}

static void
add_threads(struct reader *self)
{
	const struct rp_core *core = &self->core;
	size_t *order = rp_alloc(core->threads.n, sizeof(*order));

	for (size_t i = 0; i < core->threads.n; i++)
		order[i] = i;
	rp_sort(order, core->threads.n, sizeof(*order), compare_threads, &self->core);
	for (size_t i = 0; i < core->threads.n; i++)
		add_thread(self, &core->threads.v[order[i]],
		           (int32_t)i + (core->threads.v[*order].tid != core->pid));
	free(order);
}

/* It goes before the stacks, but the cause of death is read with them. */
static void
fill_proc(struct reader *self, const struct rp_launch *launch, struct rp_str environment)
{
	const struct rp_core_mapping *program =
	    rp_core_mapping_at(&self->core, rp_core_auxv(&self->core, AT_ENTRY));
	struct rp_str host = rp_environment_get(environment, "SLURMD_NODENAME");
	struct rp_buf *attrs = &self->attrs;

	attrs->n = 0;
	if (launch->size)
		rp_attr_add_number(attrs, "size", launch->size);
	if (host.n)
		rp_attr_add(attrs, "host", host);
	rp_attr_add_number(attrs, "pid", self->core.pid);
	if (program)
		rp_attr_add(attrs, "exe", program->path);
	rp_death_add_attrs(attrs, &self->death);
	self->process.records.v->attrs = rp_arena_copy(&self->process.arena, rp_buf_str(attrs));
}

/* Returns the rank of the core, or -1 if it must be numbered. */
static int32_t
choose_rank(struct reader *self, const struct rp_launch *launch)
{
	struct rp_import *import = self->import;
	int32_t rank = launch->rank >= 0 ? launch->rank : import->rank;

	if (launch->size)
		rp_claim_rank(import, launch->size - 1);
	if (!self->job.n)
		rp_buf_add(&self->job, launch->job);
	else if (launch->job.n && !rp_str_equal(launch->job, rp_buf_str(&self->job)))
		rp_warn_later(import, 0, "the core is from another job than the first one");
	if (rank < 0) {
		rp_warn_later(
		    import, 0,
		    "the core has no rank in its environment, so trace-cat gave it the next free number");
	} else if (rp_rankset_has(rp_rankset_tidy(&self->ranks), rank)) {
		rp_warn_later(
		    import, 0,
		    "an earlier core has the same rank, so trace-cat gave this one the next free number");
		rank = -1;
	} else {
		rp_rankset_add(&self->ranks, rank, rp_claim_rank(import, rank));
	}
	return rank;
}

static void
read_process(struct reader *self)
{
	struct rp_buf environment = {0};
	struct rp_launch launch;
	int32_t rank;

	rp_binaries_find(self->binaries, &self->core, self->import->path, &self->code);
	self->python = rp_binaries_open_python(self->binaries, &self->core);
	rp_core_add_environment(&self->core, &environment);
	launch = rp_launch_parse(rp_buf_str(&environment));
	self->death = (struct rp_death){0};
	self->process = (struct process){0};
	self->id = (struct rp_id){0};
	add_record(self, RP_PROC, RP_STR(""), RP_STR(""));
	add_threads(self);
	fill_proc(self, &launch, rp_buf_str(&environment));
	if ((rank = choose_rank(self, &launch)) >= 0)
		write_process(self->import, &self->process, rank, false);
	else
		*RP_PUSH(self->unranked) = self->process;
	rp_python_close(self->python);
	rp_buf_free(&environment);
}

static void
finish(void *context)
{
	struct reader *self = context;

	for (size_t i = 0; i < self->unranked.n; i++)
		write_process(self->import, &self->unranked.v[i], rp_claim_rank(self->import, -1),
		              true);
	rp_describer_destroy(self->describer);
	rp_stack_walker_destroy(self->walker);
	rp_symbols_destroy(self->symbols);
	rp_binaries_destroy(self->binaries);
	rp_code_map_clear(&self->code);
	rp_rankset_free(&self->ranks);
	rp_buf_free(&self->job);
	rp_buf_free(&self->path);
	rp_buf_free(&self->attrs);
	free(self->unranked.v);
	free(self);
}

static struct reader *
reader_of(struct rp_import *import)
{
	struct reader *self = import->cores;

	if (self)
		return self;
	import->cores = self = rp_alloc(1, sizeof(*self));
	import->finish_cores = finish;
	self->import = import;
	self->binaries = rp_binaries_create();
	self->symbols = rp_symbols_create();
	self->walker = rp_stack_walker_create(self->symbols);
	self->describer = rp_describer_create(self->symbols);
	return self;
}

/* One core that is of no use must not keep the others from being read. */
bool
rp_import_core(struct rp_import *import)
{
	struct reader *self = reader_of(import);
	struct rp_place place = {import->path, 0};
	struct rp_str bytes;
	const char *fault;

	if (!rp_map_whole_input(import, &bytes))
		return false;
	if ((fault = rp_core_parse(&self->core, bytes)))
		rp_intake_cut_short(import->intake, place, fault);
	else
		read_process(self);
	if (!fault && self->core.full_size > bytes.n) {
		char *text = rp_format("the core file is cut short at %zu of %" PRIu64
		                       " bytes, so stacks may lack their callers; "
		                       "raise ulimit -c, or free disk space",
		                       bytes.n, self->core.full_size);

		rp_intake_cut_short(import->intake, place, text);
		free(text);
	}
	rp_core_free(&self->core);
	rp_unmap(bytes.p, bytes.n);
	return true;
}
