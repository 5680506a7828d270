/* Decides which rank and snapshot each dump is, and writes it as records. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "backtrace/dump.h"
#include "base/hashtable.h"
#include "calltree/function_frames.h"

/*
 * Each variable's record repeats its path, so in a recursion the text grows as the depth squared.
 */
enum { MOST_VAR_TEXT = 4 << 20 };

/* What earlier dumps, also of other files, have said about a rank. */
struct rank_history {
	int32_t pid, snap;
	size_t file;
	bool has_stacks, is_numbered;
	struct rp_death death;
};

/* The dumps of one file that show one process. */
struct process {
	RP_ARRAY(struct rp_dump *) dumps;
	int32_t rank, pid;
	struct rp_str host;
	bool is_numbered;
};

struct writer {
	struct rp_dumps *dumps;
	struct rp_import *import;
	struct rp_table *processes;
	struct rp_buf path, attrs;
	RP_ARRAY(const struct rp_dump_var *) vars;
};

static struct rp_place
place_of(const struct writer *self, uint64_t line)
{
	return (struct rp_place){self->import->path, line};
}

static void
write_record(struct writer *self, struct rp_id id, enum rp_kind kind, size_t path_length,
             int32_t snap)
{
	if (snap)
		rp_attr_add_number(&self->attrs, "snap", snap);
	rp_write_for(self->import->out, id, NULL,
	             (struct rp_fields){.kind = kind,
	                                .path = rp_str_head(rp_buf_str(&self->path), path_length),
	                                .attrs = rp_buf_str(&self->attrs)});
	self->attrs.n = 0;
}

/* ENDS has the length of the path up to each frame. */
static void
write_vars(struct writer *self, struct rp_id id, const struct rp_dump_stack *stack,
           const size_t *ends, int32_t snap)
{
	for (size_t i = 0, written = 0; i < stack->frames.n; i++) {
		if (written > MOST_VAR_TEXT && stack->frames.v[i].vars) {
			rp_warn_later(
			    self->import, stack->line,
			    "a stack is so deep that only its inner frames keep their variables");
			return;
		}
		for (const struct rp_dump_var *var = stack->frames.v[i].vars; var; var = var->next)
			*RP_PUSH(self->vars) = var;
		for (; self->vars.n; written += ends[i]) {
			rp_buf_add(&self->attrs, self->vars.v[--self->vars.n]->attrs);
			write_record(self, id, RP_VAR, ends[i], snap);
		}
	}
}

static void
add_to_path(struct writer *self, struct rp_str frame)
{
	rp_buf_adds(&self->path, self->path.n ? ";" : "");
	rp_buf_add(&self->path, frame);
}

/* Two lines in a row with a frame missing between them mean that a line was lost. */
static bool
note_gap(struct writer *self, const struct rp_dump_stack *stack, const struct rp_dump_frame *frame)
{
	add_to_path(self, RP_STR(RP_MISSING_FRAMES));
	if (frame->gap_line)
		return rp_intake_bad_line(self->import->intake, place_of(self, frame->gap_line),
		                          "frames are missing before this one");
	rp_warn_later(self->import, stack->line, "frames are missing in the middle of a stack");
	return true;
}

static bool
write_stack(struct writer *self, struct rp_id id, const struct rp_dump_stack *stack, int32_t snap)
{
	const struct rp_dump_frame *frames = stack->frames.v;
	size_t *ends = rp_alloc(stack->frames.n, sizeof(*ends));
	bool ok = true;

	rp_id_set_physical(&id, RP_THREAD, stack->thread, (uint64_t)stack->tid);
	id.part[RP_THREAD].has_physical = stack->tid != 0;
	self->path.n = 0;
	if (stack->lacks_callers)
		add_to_path(self, RP_STR(RP_UNKNOWN_CALLERS));
	for (size_t i = stack->frames.n; ok && i-- > 0;) {
		add_to_path(self, frames[i].text);
		ends[i] = self->path.n;
		if (i > 0 && frames[i].number > frames[i - 1].number + 1)
			ok = note_gap(self, stack, &frames[i]);
	}
	if (frames[0].number > 0)
		rp_warn_later(self->import, stack->line, "a stack lacks its innermost frames");
	if (rp_path_depth(rp_buf_str(&self->path)) > RP_MAX_DEPTH)
		ok = rp_refuse_depth(self->import);
	if (ok && stack->is_fault)
		rp_attr_add_number(&self->attrs, "fault", 1);
	if (ok) {
		write_record(self, id, RP_STACK, self->path.n, snap);
		write_vars(self, id, stack, ends, snap);
	}
	free(ends);
	return ok;
}

static int
by_thread(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE((*(struct rp_dump_stack *const *)a)->thread,
	                  (*(struct rp_dump_stack *const *)b)->thread);
}

static bool
write_dump(struct writer *self, const struct process *process, struct rp_dump *dump, int32_t snap)
{
	struct rp_id id = {0};
	bool ok = true;

	if (process->rank >= 0)
		rp_id_set(&id, RP_RANK, process->rank);
	if (dump->host.n || process->host.n)
		rp_attr_add(&self->attrs, "host", dump->host.n ? dump->host : process->host);
	if (dump->pid || process->pid)
		rp_attr_add_number(&self->attrs, "pid", dump->pid ? dump->pid : process->pid);
	if (!dump->stacks.n && !dump->death.cause)
		rp_attr_add(&self->attrs, "state", RP_STR("unreadable"));
	rp_death_add_attrs(&self->attrs, &dump->death);
	if (process->is_numbered)
		rp_attr_add_number(&self->attrs, "numbered", 1);
	if (!self->dumps->lacks_procs)
		write_record(self, id, RP_PROC, 0, snap);
	self->attrs.n = 0;
	rp_dump_settle_threads(self->dumps, dump);
	rp_sort(dump->stacks.v, dump->stacks.n, sizeof(struct rp_dump_stack *), by_thread, NULL);
	for (size_t i = 0; ok && i < dump->stacks.n; i++) {
		dump->stacks.v[i]->is_fault &=
		    dump->death.cause && !rp_death_is_from_outside(&dump->death);
		ok = write_stack(self, id, dump->stacks.v[i], snap);
	}
	return ok;
}

/* In a debugger's text, a rank may appear again only as a later snapshot of the same process. */
static bool
check_repeat(struct writer *self, const struct rank_history *history, const struct rp_dump *dump,
             int32_t rank)
{
	struct rp_import *import = self->import;

	if (self->dumps->is_log ||
	    ((history->pid == dump->pid || !history->pid || !dump->pid) &&
	     (history->file == import->file || (dump->pid && history->pid && rank >= 0)))) {
		rp_warn_later(import, dump->line,
		              "a process was dumped more than once; each became a snapshot, and "
		              "reports show only the last");
		return true;
	}
	if (rank >= 0)
		return rp_error("%s:%" PRIu64 ": a second process is given rank %d", import->path,
		                dump->line, rank);
	return rp_error("%s:%" PRIu64 ": several files have stacks, and their ranks are unknown; "
	                "put %%r for the rank in the file name, as in 'bt/rank%%r.txt'",
	                import->path, dump->line);
}

static size_t
count_source_lines(const struct rp_dump *dump)
{
	size_t count = 0;

	for (size_t i = 0; i < dump->stacks.n; i++)
		for (size_t j = 0; j < dump->stacks.v[i]->frames.n; j++)
			count +=
			    rp_str_find(rp_frame_split(dump->stacks.v[i]->frames.v[j].text).place,
			                ":") != NULL;
	return count;
}

/* When several handlers each print the same crash, the one with most source lines comes last. */
static void
order_dumps(struct process *process)
{
	struct rp_dump **dumps = process->dumps.v;
	size_t kept = 0;

	for (size_t i = 0; i < process->dumps.n; i++) {
		struct rp_dump *dump = dumps[i];

		if (!dump->stacks.n && (kept || i + 1 < process->dumps.n))
			continue;
		dumps[kept] = dump;
		if (kept && dump->form != dumps[kept - 1]->form &&
		    (!dump->pid || !dumps[kept - 1]->pid || dump->pid == dumps[kept - 1]->pid) &&
		    count_source_lines(dump) <= count_source_lines(dumps[kept - 1])) {
			dumps[kept] = dumps[kept - 1];
			dumps[kept - 1] = dump;
		}
		kept++;
	}
	process->dumps.n = kept;
}

static bool
write_process(struct writer *self, struct process *process)
{
	struct rp_import *import = self->import;
	struct rank_history *history =
	    rp_table_put(import->stack_ranks, RP_KEY(process->rank), NULL);
	bool ok = true;

	if (history->is_numbered)
		return rp_error(
		    "%s: has rank %d, but that number was given to a process without a rank; "
		    "list the files that have ranks first",
		    import->path, process->rank);
	history->is_numbered = process->is_numbered;
	for (size_t i = 0; self->dumps->is_log && i < process->dumps.n; i++)
		if (rp_death_says_more(&process->dumps.v[i]->death, &history->death)) {
			history->death = process->dumps.v[i]->death;
			history->death.error = rp_arena_copy(&import->arena, history->death.error);
		}
	order_dumps(process);
	for (size_t i = 0; ok && i < process->dumps.n; i++) {
		struct rp_dump *dump = process->dumps.v[i];

		if (rp_death_says_more(&history->death, &dump->death))
			dump->death = history->death;
		if (!dump->stacks.n && !dump->death.cause && history->has_stacks)
			continue;
		if (dump->stacks.n && history->has_stacks) {
			ok = check_repeat(self, history, dump, process->rank);
			history->snap++;
		}
		ok = ok && write_dump(self, process, dump, history->snap);
		history->has_stacks |= dump->stacks.n > 0;
		history->pid = dump->pid;
		history->file = import->file;
	}
	return ok;
}

static struct rp_str
pid_key(struct writer *self, const struct rp_dump *dump)
{
	self->path.n = 0;
	rp_buf_printf(&self->path, "pid %d ", dump->pid);
	rp_buf_add(&self->path, dump->host);
	return rp_buf_str(&self->path);
}

/* One line may give a pid its rank, and another one a stack to that pid. */
static void
learn_ranks(struct writer *self)
{
	struct rp_table *ranks = rp_table_create(sizeof(int32_t));
	struct rp_dump **all = self->dumps->all.v;

	for (size_t i = 0; i < self->dumps->all.n; i++)
		if (!all[i]->first->pid)
			all[i]->first->pid = all[i]->pid;
	for (size_t i = 0; i < self->dumps->all.n; i++)
		if (!all[i]->pid)
			all[i]->pid = all[i]->first->pid;
	for (size_t i = 0; i < self->dumps->all.n; i++)
		if (all[i]->rank >= 0 && all[i]->pid)
			*(int32_t *)rp_table_put(ranks, pid_key(self, all[i]), NULL) = all[i]->rank;
	for (size_t i = 0; i < self->dumps->all.n; i++) {
		const int32_t *rank = rp_table_get(ranks, pid_key(self, all[i]));

		if (all[i]->rank < 0 && rank)
			all[i]->rank = *rank;
	}
	rp_table_destroy(ranks);
}

static void
add_to_process(struct writer *self, struct rp_dump *dump)
{
	struct process *process;
	struct rp_str key = dump->rank >= 0 ? RP_KEY(dump->rank)
	                    : dump->pid
	                        ? pid_key(self, dump)
	                        : (struct rp_str){(const char *)&dump->first, sizeof(void *)};

	process = rp_table_put(self->processes, key, NULL);
	process->rank = dump->rank;
	process->pid = dump->pid ? dump->pid : process->pid;
	process->host = dump->host.n ? dump->host : process->host;
	*RP_PUSH(process->dumps) = dump;
}

/*
 * A launcher's message about a rank most likely refers to a failed process whose rank is unknown.
 * If there is one of each, the process gets that rank. Otherwise the message must not count as an
 * extra process.
 */
static void
match_launcher_reports(struct writer *self)
{
	struct process *unranked = NULL;
	struct rp_rankset named = {0};
	size_t count = 0;

	for (size_t i = 0; i < rp_table_count(self->processes); i++) {
		struct process *process = rp_table_at(self->processes, i);

		const struct rp_death *death = &process->dumps.v[process->dumps.n - 1]->death;

		if (process->rank < 0 && death->cause && !rp_death_is_from_outside(death)) {
			unranked = process;
			count++;
		}
	}
	for (size_t i = 0; i < self->dumps->all.n; i++) {
		struct rp_dump *dump = self->dumps->all.v[i];

		if (!dump->is_launcher_report)
			continue;
		if (!count || rp_table_get(self->processes, RP_KEY(dump->rank)))
			add_to_process(self, dump);
		else if (!rp_death_is_from_outside(&dump->death))
			rp_rankset_add(&named, dump->rank, dump->rank);
	}
	if (count == 1 && rp_rankset_count(rp_rankset_tidy(&named)) == 1)
		unranked->rank = named.v->first;
	else
		rp_rankset_add_set(&self->import->named_dead, rp_rankset_tidy(&named));
	rp_rankset_free(&named);
}

/* By host and pid, which often is the order of the ranks. */
static int
compare_processes(const void *a, const void *b)
{
	const struct process *x = a, *y = b;
	int order = strverscmp(x->host.n ? x->host.p : "", y->host.n ? y->host.p : "");

	return order              ? order
	       : x->pid != y->pid ? RP_COMPARE(x->pid, y->pid)
	                          : RP_COMPARE(rp_table_index(x), rp_table_index(y));
}

/* A debugger's text of a single process needs no rank. */
static void
number_processes(struct writer *self)
{
	struct process **all =
	    (struct process **)rp_table_sorted(self->processes, compare_processes);
	size_t count = rp_table_count(self->processes);

	for (size_t i = 0; i < count; i++)
		if (all[i]->rank >= 0)
			rp_claim_rank(self->import, all[i]->rank);
	for (size_t i = 0; i < count && (count > 1 || self->dumps->is_log); i++)
		if ((all[i]->is_numbered = all[i]->rank < 0))
			all[i]->rank = rp_number_process(self->import);
	free(all);
}

bool
rp_dumps_write(struct rp_dumps *dumps)
{
	struct writer self = {dumps, dumps->import,
	                      .processes = rp_table_create(sizeof(struct process))};
	bool ok = true;

	if (!self.import->stack_ranks)
		self.import->stack_ranks = rp_table_create(sizeof(struct rank_history));
	learn_ranks(&self);
	for (size_t i = 0; i < dumps->all.n; i++) {
		struct rp_dump *dump = dumps->all.v[i];

		/*
		 * A process with no readable stack still gets a proc record, so that reports name
		 * it.
		 */
		if (!dump->is_launcher_report && (dump->stacks.n || dump->death.cause ||
		                                  (!dumps->is_log && dump->rank >= 0 &&
		                                   (dump->pid || dump->rank == self.import->rank))))
			add_to_process(&self, dump);
	}
	match_launcher_reports(&self);
	number_processes(&self);
	for (size_t i = 0; i < rp_table_count(self.processes); i++) {
		struct process *process = rp_table_at(self.processes, i);

		ok = ok && write_process(&self, process);
		free(process->dumps.v);
	}
	rp_table_destroy(self.processes);
	rp_buf_free(&self.path);
	rp_buf_free(&self.attrs);
	free(self.vars.v);
	return ok;
}
