/*
 * Ends an MPI call when its thread's next event comes. By then, every call that it may have waited
 * for has begun. It waited for the last of those, from its own start to that one's.
 */
#include "waits/replay_private.h"

enum { TIDY_INTERVAL = 1 << 20 };

/* The call that another one waited for. */
struct awaited {
	struct rp_moment_in_chain moment;
	enum rp_wait_kind kind;
	uint32_t slot;
};

/* What a call depends on: the last of those that it needs, and of those that it may need. */
struct verdict {
	struct awaited certain, possible;
	bool is_incomplete;
};

void
rp_replay_count_waiting(struct replay *self, uint32_t thread, uint32_t path, enum rp_wait_kind kind,
                        int64_t length)
{
	if (!traced(self, thread)->is_main || length <= 0)
		return;
	self->waits->waiting += (double)length;
	self->waits->waiting_by_kind[kind] += (double)length;
	rp_path_cost_put(self->result->costs, traced(self, thread)->rank, path)
	    ->time[RP_METRIC_WAIT] += (double)length;
	if (kind == RP_PARTNER_UNKNOWN)
		rp_path_cost_put(self->result->costs, traced(self, thread)->rank,
		                 RP_UNKNOWN_SUBJECT)
		    ->time[RP_METRIC_CAUSED] += (double)length;
}

void
rp_replay_count_unmatched(struct replay *self, unsigned roles, int32_t rank)
{
	enum rp_waits_gap gap = roles & RP_ROLE_COLLECTIVE ? RP_PARTIAL_COLLECTIVES
	                        : roles & RP_ROLE_SEND     ? RP_UNRECEIVED_SENDS
	                                                   : RP_UNSENT_RECEIVES;

	rp_rankset_add(&self->waits->gaps[gap].ranks, rank, rank);
	if (++self->waits->gaps[gap].count % TIDY_INTERVAL == 0)
		rp_rankset_tidy(&self->waits->gaps[gap].ranks);
}

static void
keep_later(const struct replay *self, struct awaited *known, struct awaited other)
{
	if (is_later(self, other.moment, known->moment))
		*known = other;
}

/* Sets *NEEDED to the call that PART needs. Returns false if that has not begun, or not in time. */
static bool
find_needed(const struct replay *self, struct part part, int64_t end, struct awaited *needed)
{
	const struct rp_exchange *exchange = &self->exchanges.all.v[part.exchange];
	bool of_root = part.role & RP_ROLE_NEEDS_ROOT;

	*needed = (struct awaited){of_root ? exchange->root : exchange->last,
	                           of_root                       ? RP_LATE_ROOT
	                           : part.role & RP_ROLE_RECEIVE ? RP_LATE_SENDER
	                                                         : RP_LATE_MEMBER,
	                           slot_of(self, part.exchange, of_root)};
	return (of_root ? exchange->roles & RP_ROLE_ROOT
	                : exchange->entered >= exchange->members) &&
	       needed->moment.time <= end;
}

/* A library may hold any member of a collective until the root, or the last one, has come. */
static void
consider_other_members(const struct replay *self, struct part part, int64_t end,
                       struct verdict *verdict)
{
	const struct rp_exchange *collective = &self->exchanges.all.v[part.exchange];

	if ((collective->roles & RP_ROLE_ROOT) && collective->root.time <= end)
		keep_later(self, &verdict->possible,
		           (struct awaited){collective->root, RP_LATE_ROOT,
		                            slot_of(self, part.exchange, true)});
	if (collective->last.time <= end)
		keep_later(self, &verdict->possible,
		           (struct awaited){collective->last, RP_LATE_MEMBER,
		                            slot_of(self, part.exchange, false)});
}

static void
consider_needs(struct replay *self, struct thread *thread, struct verdict *verdict)
{
	int64_t end = end_of(&thread->call);
	struct awaited needed;

	for (const struct part *part = thread->needs.v; part < thread->needs.v + thread->needs.n;
	     part++) {
		if (part->role & RP_ROLE_COLLECTIVE) {
			consider_other_members(self, *part, end, verdict);
			verdict->is_incomplete |= self->lacks_ranks;
		}
		if (!(part->role & (RP_ROLE_RECEIVE | RP_ROLE_NEEDS_ROOT | RP_ROLE_NEEDS_ALL)))
			continue;
		if (!find_needed(self, *part, end, &needed)) {
			verdict->is_incomplete = true;
			continue;
		}
		add_dependency(self, thread, RP_STEP_NEEDS, needed.slot);
		keep_later(self, &verdict->certain, needed);
	}
}

/* The trace does not say which call completes a request. We take the first that could. */
static void
consider_requests(struct replay *self, struct thread *thread, struct verdict *verdict)
{
	struct awaited needed;

	for (size_t i = thread->requests.n; i-- > 0;) {
		struct part request = thread->requests.v[i];

		if (!find_needed(self, request, end_of(&thread->call), &needed))
			continue;
		if (!thread->needs.n && (request.role & (RP_ROLE_NEEDS_ROOT | RP_ROLE_NEEDS_ALL)))
			add_dependency(self, thread, RP_STEP_NEEDS, needed.slot);
		keep_later(self, &verdict->possible, needed);
		*RP_PUSH(thread->finished) = request;
		self->exchanges.all.v[request.exchange].users++;
		remove_request(self, thread, i);
	}
}

/* A possible partner counts instead of a certain one if it explains most of what that leaves. */
static struct awaited
choose_awaited(struct replay *self, struct thread *thread, const struct verdict *verdict)
{
	int64_t certain = verdict->certain.moment.time, possible = verdict->possible.moment.time;

	if (possible <= certain || (certain > thread->time.chained.time &&
	                            possible - certain < end_of(&thread->call) - possible))
		return verdict->certain;
	add_dependency(self, thread, RP_STEP_NEEDS, verdict->possible.slot);
	return verdict->possible;
}

/* Drops the recent steps up to the moment AWAITED, and makes its chain that of THREAD. */
static void
wait_for(struct replay *self, struct thread *thread, struct awaited awaited)
{
	struct rp_moment_in_chain *chained = &thread->time.chained;
	int64_t left = awaited.moment.time - chained->time, in_mpi = 0;
	size_t kept = 0;

	for (size_t i = 0; i < thread->time.recent.n; i++) {
		struct rp_recent_step step = thread->time.recent.v[i];
		int64_t length = RP_MIN(left, step.length);

		if (step.kind >= RP_STEP_MPI) {
			rp_replay_count_waiting(self, chained->thread, step.path, awaited.kind,
			                        length);
			in_mpi += length;
		}
		left -= length;
		if ((step.length -= length))
			thread->time.recent.v[kept++] = step;
	}
	thread->time.recent.n = kept;
	rp_blame_wait(self->blame, (struct rp_wait){*chained, awaited.moment},
	              traced(self, chained->thread)->is_main ? in_mpi : 0);
	chained->step = awaited.moment.step;
	chained->time = awaited.moment.time;
}

/* Whether a call that can block says nothing about its partner. */
static bool
hides_partner(const struct thread *thread)
{
	unsigned traits = thread->call.traits;

	return (traits & RP_CALL_BLOCKS) && !(traits & RP_CALL_LOOKS) && !thread->roles &&
	       !((traits & RP_CALL_COMPLETES) && (thread->has_sent_requests || thread->finished.n));
}

/* Adds the call's time as a step. After AWAITED, an INCOMPLETE call waited for we know not whom. */
static void
add_call_time(struct replay *self, struct thread *thread, int64_t awaited, bool incomplete)
{
	const struct rp_event *call = &thread->call;
	int64_t unexplained = incomplete ? end_of(call) - RP_MAX(awaited, call->time) : 0;

	rp_thread_time_add_step(&thread->time, RP_STEP_MPI, call->path, 0,
	                        call->length - unexplained);
	if (unexplained > 0) {
		rp_thread_time_add_step(&thread->time, RP_STEP_UNEXPLAINED, call->path, 0,
		                        unexplained);
		rp_replay_count_waiting(self, call->thread, call->path, RP_PARTNER_UNKNOWN,
		                        unexplained);
	}
	thread->time.divided = end_of(call);
	thread->mpi_time += (double)call->length;
}

/* If no receive ever comes, we cannot tell the send's transfer from its waiting. */
static void
note_unreceived_send(struct replay *self, const struct thread *thread, int64_t awaited)
{
	struct rp_exchange *message = &self->exchanges.all.v[thread->send];

	if (message->roles && message->key == thread->call.key && !message->is_request) {
		message->send_path = thread->call.path;
		message->send_length = end_of(&thread->call) - RP_MAX(awaited, thread->call.time);
	}
}

bool
rp_replay_lacks_partner(const struct replay *self, const struct thread *thread, int64_t time)
{
	struct awaited needed;

	for (size_t i = 0; i < thread->needs.n; i++)
		if ((thread->needs.v[i].role & RP_ROLE_SINK) &&
		    !find_needed(self, thread->needs.v[i], time, &needed))
			return true;
	return false;
}

void
rp_replay_end_call(struct replay *self, struct thread *thread)
{
	struct verdict verdict = {
	    {.moment = thread->time.chained}, {.moment = thread->time.chained}, false};
	struct awaited awaited;

	consider_needs(self, thread, &verdict);
	if (thread->call.traits & RP_CALL_COMPLETES)
		consider_requests(self, thread, &verdict);
	if (thread->has_late_receiver)
		keep_later(
		    self, &verdict.possible,
		    (struct awaited){thread->late_receiver, RP_LATE_RECEIVER, thread->call.thread});
	awaited = choose_awaited(self, thread, &verdict);
	add_call_time(self, thread, awaited.moment.time,
	              verdict.is_incomplete || hides_partner(thread));
	if (thread->roles == (RP_ROLE_SEND | RP_ROLE_SOURCE))
		note_unreceived_send(self, thread, awaited.moment.time);
	if (self->wanted_messages)
		rp_replay_keep_messages(self, thread);
	thread->still_waiting = (thread->call.traits & RP_CALL_LOOKS) && !thread->roles;
	if (awaited.moment.time > thread->time.chained.time)
		wait_for(self, thread, awaited);
	while (thread->needs.n)
		release(self, thread->needs.v[--thread->needs.n]);
	while (thread->finished.n)
		release(self, thread->finished.v[--thread->finished.n]);
	thread->all_roles |= thread->roles;
	thread->in_call = false;
}
