/* Checks the records of MPI's state, and merges those that say the same. */
#include <rankpipe/reader.h>

#include "base/clock.h"
#include "base/number.h"
#include "deadlock/state_records.h"

/* Of a proc record; the others, like the pid, differ on every rank. */
static const char proc_attrs[] = "size host state moving call site unblocked cause signal address "
                                 "oom status error argument unseen dropped strict counted";

static bool
check_any_or_number(const struct rp_record *rec, const char *key, int64_t most)
{
	int64_t number;

	return rp_str_among(rp_attr(rec->attrs, key), "any -1") ||
	       rp_attr_number(rec, key, most, &number);
}

static bool
check_set(const struct rp_record *rec, const char *key, bool needed)
{
	struct rp_str text = rp_attr(rec->attrs, key);

	return (!text.p && !needed) || (text.n && rp_rankset_add_text(NULL, text)) ||
	       rp_reject(rec, "%s= needs a rank set like 0-16,20", key);
}

static bool
check_count(const struct rp_record *rec)
{
	return (rec->valued && rec->value >= 0 && rec->value < INT64_C(1) << 56) ||
	       rp_reject(rec, "a %s needs a count as its value", rp_kind_names[rec->kind]);
}

static bool
has_count(const struct rp_record *rec)
{
	return rec->kind == RP_COLL || rec->kind == RP_PAST ||
	       (rec->kind == RP_MSG && rp_str_starts(rec->path, "typed_"));
}

static bool
check_message(const struct rp_record *rec)
{
	struct rp_str wait = rp_attr(rec->attrs, "wait");
	int64_t number;

	if (!rp_str_among(rec->path, "pending_send pending_receive pending_collective "
	                             "unexpected_message sent holds_lock pending_lock misuse "
	                             "typed_send typed_receive typed_collective"))
		return rp_reject(
		    rec,
		    "'%.*s' is not a valid path for a msg, like pending_send or pending_receive",
		    RP_FMT(rp_str_head(rec->path, 60)));
	if (wait.p && !rp_str_among(wait, "all any"))
		return rp_reject(rec, "wait= must be all or any");
	return check_any_or_number(rec, "peer", INT32_MAX) &&
	       check_any_or_number(rec, "tag", INT64_MAX) && check_set(rec, "from", false) &&
	       rp_attr_number(rec, "seq", INT64_MAX, &number);
}

static bool
check_mpi_state(const struct rp_record *rec)
{
	int64_t number;

	if (!rp_attr(rec->attrs, "comm").n && !rp_str_is(rec->path, "misuse"))
		return rp_reject(rec, "a %s needs a comm attr", rp_kind_names[rec->kind]);
	if (has_count(rec) && !check_count(rec))
		return false;
	if (rec->kind == RP_COMM)
		return check_set(rec, "members", true);
	if (rec->kind == RP_MSG)
		return check_message(rec);
	return rp_attr_number(rec, "active", 1, &number) &&
	       check_any_or_number(rec, "root", INT32_MAX);
}

static void
keep_earlier(struct rp_first_death *first, struct rp_first_death other)
{
	if (other.is_known && (!first->is_known || other.time < first->time ||
	                       (other.time == first->time && other.rank < first->rank)))
		*first = other;
}

static bool
note_process(struct rp_state_records *records, int worker, const struct rp_record *rec)
{
	struct rp_state_worker *self = RP_WORKER(records->workers, worker);
	struct rp_str cause = rp_attr(rec->attrs, "cause");
	int64_t pid, died = -1, active = 0;

	if ((cause.n && !rp_attr_number(rec, "died", INT64_MAX, &died)) ||
	    !rp_attr_number(rec, "last_active", INT64_MAX, &active))
		return false;
	self->last_active = RP_MAX(self->last_active, active);
	keep_earlier(rp_cause_is_outside(cause) ? &self->first_from_outside : &self->first_own,
	             (struct rp_first_death){died >= 0, rec->id->part[RP_RANK].logical, died});
	if (rp_parse_int64(rp_attr(rec->attrs, "pid"), &pid))
		rp_merged_records_add_pid(records->merged, worker, rec->id, (uint64_t)pid);
	return true;
}

/* A count becomes the attr `value`. */
static void
keep_attrs(struct rp_buf *kept, const struct rp_record *rec)
{
	struct rp_str attrs = rec->attrs, key, value;

	kept->n = 0;
	while (rp_attr_next(&attrs, &key, &value))
		if (rec->kind == RP_PROC ? rp_str_among(key, proc_attrs)
		                         : !rp_str_is(key, "snap") && !rp_str_is(key, "bytes") &&
		                               !rp_str_is(key, "value")) {
			rp_buf_adds(kept, kept->n ? " " : "");
			rp_buf_add(kept, rp_str_between(key.p, value.p + value.n));
		}
	if (has_count(rec))
		rp_attr_add_number(kept, "value", rec->value);
}

bool
rp_state_records_add(struct rp_state_records *records, int worker, const struct rp_record *rec)
{
	struct rp_state_worker *self = RP_WORKER(records->workers, worker);
	int64_t snap = 0;

	if (rec->kind == RP_STACK)
		return rp_merged_records_add_record(records->merged, worker, rec);
	if (rec->kind == RP_COUNTS)
		return rp_count_words_add(&self->counts, rec);
	if (rec->kind != RP_PROC && !rp_kind_is(rec->kind, RP_KIND_MPI_STATE))
		return true;
	if ((rec->kind != RP_PROC && !check_mpi_state(rec)) || !rp_record_check(rec) ||
	    !rp_attr_number(rec, "snap", INT32_MAX, &snap) ||
	    (rec->kind == RP_PROC && !note_process(records, worker, rec)))
		return false;
	if (rec->timed && (rec->kind == RP_COLL || rp_str_among(rec->path, "sent pending_send")))
		self->last_active = RP_MAX(self->last_active, rec->time);
	keep_attrs(&self->attrs, rec);
	rp_merged_records_add(
	    records->merged, worker, rec->id,
	    (struct rp_statement){rec->kind, (int32_t)snap, rec->path, rp_buf_str(&self->attrs)});
	return true;
}

static void
free_workers(struct rp_state_records *records)
{
	RP_EACH_WORKER (worker, records->workers) {
		rp_buf_free(&worker->attrs);
		free(worker->counts.v);
	}
	RP_WORKERS_FREE(records->workers);
}

void
rp_state_records_finish(struct rp_state_records *records)
{
	RP_EACH_WORKER (worker, records->workers) {
		for (size_t i = 0; i < worker->counts.n; i++)
			*RP_PUSH(records->counts) = worker->counts.v[i];
		records->last_active = RP_MAX(records->last_active, worker->last_active);
		keep_earlier(&records->first_own, worker->first_own);
		keep_earlier(&records->first_from_outside, worker->first_from_outside);
	}
	free_workers(records);
	rp_merged_records_finish(records->merged);
}

bool
rp_began_with_crash(const struct rp_state_records *records)
{
	/* Hosts' clocks may differ by this much, so only a longer lead counts. */
	const int64_t margin = 10 * RP_MILLISECOND;

	return records->first_own.is_known &&
	       (!records->first_from_outside.is_known ||
	        records->first_own.time - records->first_from_outside.time <= margin);
}

void
rp_state_records_free(struct rp_state_records *records)
{
	free_workers(records);
	free(records->counts.v);
	rp_merged_records_destroy(records->merged);
}
