/* Collects each process's records until its snapshot is whole, and notes when its threads move. */
#include "stacks/latest_snapshots.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/hashtable.h"
#include "stacks/stuck_or_moving.h"

struct kept {
	struct rp_id id;
	struct rp_statement says;
	int64_t time;
};

struct snapshot {
	int32_t number;
	RP_ARRAY(struct kept) records;
	struct rp_arena text;
	bool has_stack;
};

struct process {
	struct snapshot whole, arriving;
	bool is_new; /* whole has not been shown */
};

struct thread {
	struct rp_buf position;
	int32_t since; /* the first snapshot that had it */
	int64_t since_time;
};

struct follower {
	rp_snapshot_shower *show;
	void *context;
	struct rp_table *processes, *threads;
	size_t new_processes, new_snapshots;
	struct rp_buf attrs, tidy;
};

static void
clear(struct snapshot *snapshot)
{
	free(snapshot->records.v);
	rp_arena_free(&snapshot->text);
	*snapshot = (struct snapshot){0};
}

static struct rp_str
motion_of(struct follower *self, const struct kept *stack)
{
	struct rp_id id = rp_id_identity(&stack->id);
	bool fresh;
	struct thread *thread = rp_table_put(self->threads, RP_KEY(id.part), &fresh);
	struct rp_str position = rp_stack_position(&self->tidy, stack->says.path);

	self->attrs.n = 0;
	if (fresh || !rp_str_equal(position, rp_buf_str(&thread->position))) {
		thread->position.n = 0;
		rp_buf_add(&thread->position, position);
		thread->since = stack->says.snap;
		thread->since_time = stack->time;
		if (!fresh)
			rp_attr_add_number(&self->attrs, "moved", 1);
	} else {
		rp_attr_add_number(&self->attrs, "since", thread->since);
		rp_attr_add_number(&self->attrs, "still", (rp_sum)stack->time - thread->since_time);
	}
	return rp_buf_str(&self->attrs);
}

static void
keep(struct follower *self, struct snapshot *snapshot, const struct rp_record *rec, int32_t number)
{
	struct kept *kept = RP_PUSH(snapshot->records);

	*kept = (struct kept){*rec->id,
	                      {rec->kind, number, rp_arena_copy(&snapshot->text, rec->path), {0}},
	                      rec->timed ? rec->time : rp_clock(CLOCK_REALTIME)};
	kept->says.attrs = rp_arena_copy(
	    &snapshot->text, rec->kind == RP_STACK ? motion_of(self, kept) : rec->attrs);
	snapshot->number = number;
	snapshot->has_stack |= rec->kind == RP_STACK;
}

static void
complete(struct follower *self, struct process *process)
{
	if (!process->arriving.records.n)
		return;
	clear(&process->whole);
	process->whole = process->arriving;
	process->arriving = (struct snapshot){0};
	self->new_processes += !process->is_new;
	self->new_snapshots++;
	process->is_new = true;
}

static bool
show_latest(struct follower *self)
{
	struct rp_merged_records *latest = rp_merged_records_create();
	int32_t number = 0;
	bool ok;

	for (size_t i = 0; i < rp_table_count(self->processes); i++) {
		struct process *process = rp_table_at(self->processes, i);
		const struct snapshot *whole = &process->whole;

		for (size_t j = 0; j < whole->records.n; j++)
			rp_merged_records_add(latest, 0, &whole->records.v[j].id,
			                      whole->records.v[j].says);
		number = RP_MAX(number, whole->number);
		process->is_new = false;
	}
	self->new_processes = self->new_snapshots = 0;
	rp_merged_records_finish(latest);
	ok = self->show(self->context, latest, number);
	rp_merged_records_destroy(latest);
	return ok;
}

/* A host that has stopped sending must not block the display for ever. */
static bool
show_if_due(struct follower *self)
{
	size_t count = rp_table_count(self->processes);

	return (self->new_processes < count && self->new_snapshots < 2 * count) ||
	       show_latest(self);
}

/* stack-grab writes a process's proc record last, and other tools write it first. */
static bool
take(struct follower *self, const struct rp_record *rec, int32_t number)
{
	struct rp_id id = rp_id_process(rec->id);
	struct process *process = rp_table_put(self->processes, RP_KEY(id.part), NULL);
	struct snapshot *arriving = &process->arriving;

	if (arriving->records.n && arriving->number != number) {
		complete(self, process);
		if (!show_if_due(self))
			return false;
	}
	if (!arriving->records.n && process->whole.records.n && process->whole.number == number) {
		keep(self, &process->whole, rec, number);
		self->new_snapshots += !self->new_snapshots;
		return true;
	}
	keep(self, arriving, rec, number);
	if (rec->kind != RP_PROC || !(arriving->has_stack || rp_attr(rec->attrs, "why").n))
		return true;
	complete(self, process);
	return show_if_due(self);
}

static void
destroy(struct follower *self)
{
	for (size_t i = 0; i < rp_table_count(self->processes); i++) {
		clear(&((struct process *)rp_table_at(self->processes, i))->whole);
		clear(&((struct process *)rp_table_at(self->processes, i))->arriving);
	}
	for (size_t i = 0; i < rp_table_count(self->threads); i++)
		rp_buf_free(&((struct thread *)rp_table_at(self->threads, i))->position);
	rp_table_destroy(self->processes);
	rp_table_destroy(self->threads);
	rp_buf_free(&self->attrs);
	rp_buf_free(&self->tidy);
}

bool
rp_follow_stacks(struct rp_reader *in, rp_snapshot_shower *show, void *context)
{
	struct follower self = {show, context, rp_table_create(sizeof(struct process)),
	                        .threads = rp_table_create(sizeof(struct thread))};
	struct rp_record rec;
	bool ok = true;

	while (ok && rp_read(in, &rec)) {
		int64_t number = 0;

		if ((rec.kind != RP_STACK && rec.kind != RP_VAR && rec.kind != RP_PROC) ||
		    !rp_record_check(&rec) || !rp_attr_number(&rec, "snap", INT32_MAX, &number))
			continue;
		if (rec.id->ranks.n)
			rp_reject(&rec,
			          "--follow needs a record for each rank, not merged records");
		else
			ok = take(&self, &rec, (int32_t)number);
	}
	for (size_t i = 0; i < rp_table_count(self.processes); i++)
		complete(&self, rp_table_at(self.processes, i));
	ok = ok && (!self.new_snapshots || show_latest(&self));
	destroy(&self);
	return ok;
}
