/* Takes rounds of stacks from a set of processes, and writes them as records. */
#include <errno.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/hashtable.h"
#include "base/host.h"
#include "grab/grab.h"
#include "grab/probe_state.h"
#include "grab/sample_path.h"
#include "grab/unwind.h"
#include "shm/decode.h"
#include "symbol/sites.h"

/* A process that is no Python may become one, as a wrapper script does. */
enum { ROUNDS_BETWEEN_ATTACHING = 16 };

struct process {
	struct rp_member member;
	struct rp_probed *probed;
	struct rp_python *python;
	struct rp_table *threads; /* by tid; a thread's index is its number */
	char state;               /* as ps showed it before this round */
	size_t stacks;            /* taken in this round */
	char *error;              /* why a thread gave none */
	struct rp_buf exception;  /* that has ended its Python script */
};

/* The processes that could not be read for one reason. */
struct failure {
	struct rp_rankset ranks;
	pid_t pid; /* one that has no rank */
};

struct grabber {
	const struct rp_grab_options *options;
	struct rp_writer *out;
	struct rp_unwinder *unwinder;
	struct process *processes;
	size_t count;
	int round;      /* from 1 */
	int64_t period; /* what a sample stands for */

	struct rp_capture captures[RP_CAPTURES_AT_ONCE];
	struct rp_capture_extras extras[RP_CAPTURES_AT_ONCE];
	struct process *owners[RP_CAPTURES_AT_ONCE];
	size_t queued;

	struct rp_table *failures;
	int64_t longest_stop, all_stops, stops;
	struct rp_buf attrs, path;
};

static struct rp_id
id_of(const struct process *process)
{
	struct rp_id id = {0};

	rp_id_set_physical(&id, RP_NODE, RP_UNNUMBERED, rp_host_id());
	if (process->member.rank >= 0)
		rp_id_set(&id, RP_RANK, process->member.rank);
	else
		rp_id_set_physical(&id, RP_RANK, RP_UNNUMBERED, (uint64_t)process->member.pid);
	return id;
}

static int32_t
snap_of(const struct grabber *self)
{
	return self->options->count != 1 ? self->round : self->options->snap;
}

static void
add_snap(struct grabber *self)
{
	if (snap_of(self))
		rp_attr_add_number(&self->attrs, "snap", snap_of(self));
}

struct var_output {
	struct grabber *grabber;
	struct rp_id id;
};

static void
write_var(void *context, struct rp_str path, struct rp_str attrs)
{
	const struct var_output *output = context;
	struct grabber *self = output->grabber;

	self->attrs.n = 0;
	rp_buf_add(&self->attrs, attrs);
	add_snap(self);
	rp_write_for(
	    self->out, output->id, NULL,
	    (struct rp_fields){.kind = RP_VAR, .path = path, .attrs = rp_buf_str(&self->attrs)});
}

/* A script that has died may hang in its exit handlers, or wait for its other threads. */
static bool
has_died_of_exception(struct grabber *self, struct process *process,
                      const struct rp_capture *capture)
{
	const struct rp_capture_extras *extras = capture->context;

	return process->python && capture->tid == process->member.pid && !self->options->snap &&
	       rp_python_exception(process->python, &extras->python_stack, &process->exception,
	                           &self->path);
}

static void
add_activity(struct grabber *self, const struct process *process, const struct rp_capture *capture,
             struct rp_str *path)
{
	const struct rp_dying_thread *dying = self->options->dying;
	pid_t holder = dying && dying->note->tid == capture->tid
	                   ? rp_add_dying_activity(&self->attrs, dying, path)
	                   : rp_add_thread_activity(&self->attrs, capture->tid, &capture->call);
	const void *thread = holder ? rp_table_get(process->threads, RP_KEY(holder)) : NULL;

	if (thread)
		rp_attr_add_number(&self->attrs, "holder_thread", rp_table_index(thread));
}

static void
write_sample(struct grabber *self, struct rp_id id, const struct rp_capture *capture, bool is_main)
{
	rp_write_for(
	    self->out, id, NULL,
	    (struct rp_fields){.kind = RP_SAMPLE,
	                       .timed = true,
	                       .valued = true,
	                       .time = capture->time,
	                       .value = self->period,
	                       .path = rp_unwind_for_profile(self->unwinder, capture, is_main),
	                       .attrs = RP_STR("samples=1")});
}

static void
write_stack(struct grabber *self, struct process *process, const struct rp_capture *capture)
{
	int32_t number =
	    (int32_t)rp_table_index(rp_table_put(process->threads, RP_KEY(capture->tid), NULL));
	struct rp_fields stack = {.kind = RP_STACK,
	                          .timed = true,
	                          .time = capture->time,
	                          .path = rp_unwind(self->unwinder, capture)};
	struct rp_id id = id_of(process);

	rp_id_set_physical(&id, RP_THREAD, number, (uint64_t)capture->tid);
	self->attrs.n = 0;
	if (has_died_of_exception(self, process, capture)) {
		stack.path = rp_buf_str(&self->path);
		rp_attr_add_number(&self->attrs, "fault", 1);
	} else {
		add_activity(self, process, capture, &stack.path);
	}
	add_snap(self);
	stack.attrs = rp_buf_str(&self->attrs);
	rp_write_for(self->out, id, NULL, stack);
	if (self->options->vars)
		rp_unwind_vars(self->unwinder, capture, write_var, &(struct var_output){self, id});
	if (self->options->count != 1)
		write_sample(self, id, capture, number == 0);
	process->stacks++;
	self->longest_stop = RP_MAX(self->longest_stop, capture->stopped_for);
	self->all_stops += capture->stopped_for;
	self->stops++;
}

/* NULL for a thread that has ended, which is no error. */
static char *
explain(const struct rp_capture *capture)
{
	struct rp_proc_status status;

	if (!rp_proc_status(&status, capture->tid) || status.state == 'Z' || status.state == 'X' ||
	    capture->error == ESRCH)
		return NULL;
	if (capture->error == ETIMEDOUT)
		return rp_format(status.state == 'D' ? "in disk sleep"
		                                     : "did not stop in time (see --timeout)");
	if (capture->error == EPERM || capture->error == EACCES || capture->error == ENOSYS)
		return rp_proc_why_forbidden(capture->tid);
	return rp_format("%s", capture->error == ENOEXEC
	                           ? "only 64-bit x86 and Arm programs can be unwound"
	                           : strerror(capture->error));
}

static void
take_queued(struct grabber *self)
{
	pid_t visited = 0;

	rp_capture(self->captures, self->queued, self->options->timeout);
	for (size_t i = 0; i < self->queued; i++) {
		struct process *process = self->owners[i];

		if (self->captures[i].error) {
			process->error =
			    process->error ? process->error : explain(&self->captures[i]);
			continue;
		}
		if (process->member.pid != visited)
			rp_unwinder_visit(self->unwinder, self->captures[i].tid);
		visited = process->member.pid;
		if (self->options->dying &&
		    self->options->dying->note->tid == self->captures[i].tid)
			rp_rewind_to_signal(&self->captures[i].registers,
			                    self->options->dying->note);
		write_stack(self, process, &self->captures[i]);
	}
	self->queued = 0;
}

static void
queue_threads(struct grabber *self, struct process *process)
{
	struct rp_proc_status status;
	rp_pids tids = {0};

	rp_proc_status(&status, process->member.pid);
	process->state = status.state;
	process->stacks = 0;
	if (!process->python && self->round % ROUNDS_BETWEEN_ATTACHING == 1)
		process->python = rp_python_attach(process->member.pid, true);
	rp_proc_list(&tids, process->member.pid);
	for (size_t i = 0; i < tids.n; i++) {
		rp_table_put(process->threads, RP_KEY(tids.v[i]), NULL);
		self->captures[self->queued].tid = tids.v[i];
		rp_capture_also(&self->captures[self->queued], &self->extras[self->queued],
		                process->python, self->options->vars);
		self->owners[self->queued++] = process;
		if (self->queued == RP_CAPTURES_AT_ONCE)
			take_queued(self);
	}
	free(tids.v);
}

static void
note_failure(struct grabber *self, const struct process *process, const char *why)
{
	struct failure *failure = rp_table_put(self->failures, rp_str(why), NULL);

	if (process->member.rank >= 0)
		rp_rankset_add(&failure->ranks, process->member.rank, process->member.rank);
	else
		failure->pid = process->member.pid;
	rp_info(RP_DETAILED, "process %d: %s", process->member.pid, why);
}

static const char *
state_of(const struct process *process, const char *error)
{
	if (process->state == 'T')
		return "stopped";
	if (process->probed && rp_probed_is_finalized(process->probed))
		return "finalized";
	return error ? "unreadable" : "running";
}

static void
write_proc(struct grabber *self, struct process *process)
{
	const char *why = process->error ? process->error : process->stacks ? NULL : "gone";
	struct rp_buf *attrs = &self->attrs;

	attrs->n = 0;
	if (process->member.size)
		rp_attr_add_number(attrs, "size", process->member.size);
	rp_attr_add(attrs, "host", rp_str(rp_host_name()));
	rp_attr_add_number(attrs, "pid", process->member.pid);
	if (rp_proc_link(&self->path, process->member.pid, "exe"))
		rp_attr_add(attrs, "exe", rp_buf_str(&self->path));
	rp_attr_add(attrs, "state", rp_str(state_of(process, why)));
	if (self->options->count != 1)
		rp_attr_add_number(
		    attrs, "sampled",
		    RP_MAX(RP_SECOND / RP_MAX(self->options->interval, RP_MILLISECOND), 1));
	if (process->exception.n) {
		rp_attr_add(attrs, "cause", RP_STR("exception"));
		rp_attr_add(attrs, "error", rp_buf_str(&process->exception));
	}
	if (process->probed)
		rp_probed_write(process->probed, snap_of(self), self->options->dying, attrs);
	if (why) {
		rp_attr_add(attrs, "why", rp_str(why));
		note_failure(self, process, why);
	}
	add_snap(self);
	rp_write_for(self->out, id_of(process), NULL,
	             (struct rp_fields){.kind = RP_PROC, .attrs = rp_buf_str(attrs)});
	free(process->error);
	process->error = NULL;
}

/* Returns whether there was any stack. Once the job has ended, its last snapshot stays current. */
static bool
take_round(struct grabber *self)
{
	int64_t before = self->stops;

	for (size_t i = 0; i < self->count; i++)
		queue_threads(self, &self->processes[i]);
	take_queued(self);
	if (self->stops == before && self->round > 1) {
		if (self->options->count)
			rp_warn("no rank could be read any more after %d of %d samples",
			        self->round - 1, self->options->count);
		else
			rp_info(RP_NORMAL, "no rank could be read any more after %d samples",
			        self->round - 1);
		return false;
	}
	for (size_t i = 0; i < self->count; i++)
		write_proc(self, &self->processes[i]);
	return rp_writer_flush(self->out) && self->stops > before;
}

static void
report(struct grabber *self)
{
	for (size_t i = 0; i < rp_table_count(self->failures); i++) {
		struct failure *failure = rp_table_at(self->failures, i);

		self->path.n = 0;
		if (rp_rankset_tidy(&failure->ranks)->n)
			rp_rankset_phrase(&self->path, &failure->ranks, RP_USUAL_RANGES);
		if (failure->pid)
			rp_buf_printf(&self->path, "%sprocess %d", self->path.n ? " and " : "",
			              failure->pid);
		rp_info(self->stops ? RP_NORMAL : RP_QUIET, "%scannot read %s: %s",
		        self->stops ? "warning: " : "", rp_buf_cstr(&self->path),
		        rp_table_key(failure).p);
		rp_rankset_free(&failure->ranks);
	}
	if (self->stops)
		rp_info(
		    RP_VERBOSE,
		    "from asking a thread to stop until letting it go: %.3f ms on average, %.3f ms at most",
		    (double)self->all_stops / (double)self->stops / 1e6,
		    (double)self->longest_stop / 1e6);
}

static bool
is_interrupted(const struct grabber *self)
{
	return self->options->interrupted && *self->options->interrupted;
}

static void
sample(struct grabber *self)
{
	int64_t interval = self->options->interval;

	self->period = interval;
	for (self->round = 1;; self->round++) {
		int64_t start = rp_now();

		if (!take_round(self) || self->round == self->options->count ||
		    self->round == INT32_MAX || is_interrupted(self))
			return;
		rp_sleep(rp_varied_pause(interval) - (rp_now() - start));
		if (is_interrupted(self))
			return;
		if (self->round > 1) /* The first round also loads symbols, so it is no measure. */
			self->period = rp_now() - start;
	}
}

/* Ranks are read one after another, so their waits can be compared only if they have lasted. */
static void
open_probes(struct grabber *self, struct rp_sites *sites)
{
	bool all_still = true;

	for (size_t i = 0; i < self->count; i++) {
		struct process *process = &self->processes[i];

		if ((process->probed = rp_probed_open(process->member.pid, sites, self->out)))
			all_still &= rp_probed_is_still(process->probed);
	}
	if (!all_still && !self->options->snap)
		rp_sleep(RP_STILL_AFTER);
}

bool
rp_grab(const rp_members *members, struct rp_writer *out, const struct rp_grab_options *options)
{
	struct grabber self = {
	    .options = options, .out = out, .unwinder = rp_unwinder_create(), .count = members->n};
	struct rp_sites *sites;

	self.failures = rp_table_create(sizeof(struct failure));
	self.processes = rp_alloc(members->n, sizeof(*self.processes));
	for (size_t i = 0; i < members->n; i++)
		self.processes[i] =
		    (struct process){.member = members->v[i], .threads = rp_table_create(0)};
	open_probes(&self, sites = rp_sites_create());
	sample(&self);
	report(&self);
	for (size_t i = 0; i < members->n; i++) {
		rp_table_destroy(self.processes[i].threads);
		free(self.processes[i].error);
		rp_buf_free(&self.processes[i].exception);
		rp_probed_close(self.processes[i].probed);
		rp_python_close(self.processes[i].python);
	}
	for (size_t i = 0; i < RP_CAPTURES_AT_ONCE; i++) {
		rp_buf_free(&self.captures[i].stack);
		rp_python_stack_free(&self.extras[i].python_stack);
	}
	rp_sites_destroy(sites);
	free(self.processes);
	rp_table_destroy(self.failures);
	rp_unwinder_destroy(self.unwinder);
	rp_buf_free(&self.attrs);
	rp_buf_free(&self.path);
	return self.stops > 0;
}
