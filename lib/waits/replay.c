/*
 * An MPI call is judged when its thread's next event comes. By then, every call that it may have
 * waited for has begun. It waited for the last of those, from its own start to that one's.
 */
#include "waits/replay.h"
#include "waits/blame.h"
#include "waits/efficiency.h"
#include "waits/exchanges.h"
#include "waits/sampled_causes.h"

enum {
	POLLING_GAP = 50000, /* nanoseconds between two polls that are still one wait */
	MAX_REQUESTS = 16,   /* unfinished non-blocking collectives of a thread */
	MAX_TIE_PASSES = 64,
	CHECK_INTERVAL = 1 << 16
};

/* An exchange that a call or a request takes part in. */
struct part {
	uint32_t exchange;
	uint8_t role;
};

typedef RP_ARRAY(struct part) parts;

struct thread {
	struct rp_thread_time time;
	struct rp_event call; /* the last one */
	bool in_call;         /* it has not been judged */
	bool still_waiting;   /* it was a probe, or a poll that found nothing */
	bool is_postponed, has_late_receiver, has_sent_requests;
	uint8_t roles, all_roles;        /* of the call, and of all calls so far */
	parts needs, requests, finished; /* the last are requests that the call completes */
	struct rp_moment_in_chain late_receiver;
	uint8_t unreceived[RP_CHANNELS]; /* its messages */
	double mpi_time;
};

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

struct replay {
	struct rp_replayed *result;
	const struct rp_trace_events *trace;
	struct rp_waits *waits;
	struct thread *threads;
	struct rp_exchanges exchanges;
	struct rp_blame *blame;
	RP_ARRAY(struct rp_event) postponed;
	size_t wanted_messages;
	int64_t least_kept_wait;
	bool lacks_ranks;
};

static int64_t
end_of(const struct rp_event *event)
{
	return event->time + event->length;
}

static const struct rp_traced_thread *
traced(const struct replay *self, uint32_t thread)
{
	return &self->trace->threads.v[thread];
}

/* Each thread has a slot for its late receivers. Each exchange has two. */
static uint32_t
slot_of(const struct replay *self, uint32_t exchange, bool of_root)
{
	return (uint32_t)self->trace->threads.n + 2 * exchange + of_root;
}

static void
add_dependency(struct replay *self, const struct thread *thread, enum rp_step_kind kind,
               uint32_t slot)
{
	rp_history_add(&self->result->divider.history,
	               (struct rp_history_step){
	                   .thread = thread->time.chained.thread, .kind = kind, .slot = slot});
}

static struct rp_moment_in_chain
arrive(struct replay *self, struct thread *thread, enum rp_step_kind kind, uint32_t slot)
{
	rp_thread_time_chain(&self->result->divider, &thread->time);
	add_dependency(self, thread, kind, slot);
	return thread->time.chained;
}

/* Ties go to the lower rank, whatever the order of the input. */
static bool
is_later(const struct replay *self, struct rp_moment_in_chain a, struct rp_moment_in_chain b)
{
	return a.time != b.time ? a.time > b.time
	                        : traced(self, a.thread)->rank < traced(self, b.thread)->rank;
}

/* RECEIVER has come to take a message. If SENDER is in a call that sends it, that had to wait. */
static void
release_sender(struct replay *self, struct thread *receiver, struct thread *sender)
{
	if (!sender->in_call || sender == receiver || sender->call.time >= receiver->call.time ||
	    end_of(&sender->call) < receiver->call.time ||
	    (receiver->still_waiting && receiver->time.chained.time < sender->call.time))
		return;
	sender->late_receiver = arrive(self, receiver, RP_STEP_ARRIVES, sender->call.thread);
	sender->has_late_receiver = true;
}

static void
post_receive(struct replay *self, struct thread *receiver, const struct rp_event *event)
{
	const struct rp_traced_rank *rank = rp_table_get(self->trace->ranks, RP_KEY(event->sender));
	struct thread *sender;

	if (!rank || !rank->main_thread)
		return;
	sender = &self->threads[rank->main_thread - self->trace->threads.v];
	if (sender->unreceived[event->channel] && (sender->call.traits & RP_CALL_BLOCKS) &&
	    ((sender->call.traits & RP_CALL_COMPLETES) ? sender->has_sent_requests
	                                               : sender->roles & RP_ROLE_SEND))
		release_sender(self, receiver, sender);
}

static void
enter_message(struct replay *self, struct thread *thread, const struct rp_event *event,
              uint32_t number)
{
	struct rp_exchange *message = &self->exchanges.all.v[number];
	struct thread *sender;

	message->members = 2;
	if (event->role & RP_ROLE_SEND) {
		message->last = arrive(self, thread, RP_STEP_ARRIVES, slot_of(self, number, false));
		message->bytes = event->bytes;
		message->is_request = !(event->traits & RP_CALL_BLOCKS);
		thread->has_sent_requests |= message->is_request;
		thread->unreceived[event->channel] += message->entered == 0;
	} else if (message->entered) {
		sender = &self->threads[message->last.thread];
		sender->unreceived[event->channel]--;
		if (message->is_request ? sender->call.traits & RP_CALL_COMPLETES
		                        : sender->call.time == message->last.time)
			release_sender(self, thread, sender);
	}
}

static void
enter_collective(struct replay *self, struct thread *thread, const struct rp_event *event,
                 uint32_t number)
{
	struct rp_exchange *collective = &self->exchanges.all.v[number];
	struct rp_moment_in_chain entry =
	    arrive(self, thread, collective->entered ? RP_STEP_ALSO_ARRIVES : RP_STEP_ARRIVES,
	           slot_of(self, number, false));

	collective->members = self->trace->members.v[event->comm];
	if (!collective->entered || is_later(self, entry, collective->last))
		collective->last = entry;
	if (event->role & RP_ROLE_ROOT)
		collective->root =
		    arrive(self, thread, RP_STEP_ARRIVES, slot_of(self, number, true));
}

static void
release(struct replay *self, struct part part)
{
	self->exchanges.all.v[part.exchange].users--;
	rp_exchanges_settle(&self->exchanges, part.exchange);
}

static void
remove_request(struct replay *self, struct thread *thread, size_t index)
{
	struct part *request = &thread->requests.v[index];

	release(self, *request);
	memmove(request, request + 1, (--thread->requests.n - index) * sizeof(*request));
}

static void
enter_exchange(struct replay *self, struct thread *thread, const struct rp_event *event)
{
	uint32_t number = rp_exchanges_put(&self->exchanges, event->key);
	struct rp_exchange *exchange = &self->exchanges.all.v[number];
	bool is_collective = event->role & RP_ROLE_COLLECTIVE;
	bool is_request = is_collective && !(event->traits & RP_CALL_BLOCKS);
	int32_t rank = traced(self, event->thread)->rank;

	if (exchange->roles & event->role & (RP_ROLE_SEND | RP_ROLE_RECEIVE)) {
		rp_waits_add_unmatched(self->waits, event->role, rank);
		return;
	}
	if (!exchange->entered) {
		exchange->last.time = event->time;
		exchange->first_rank = rank;
	}
	if (event->role & RP_ROLE_SOURCE)
		self->result->clocks_disagree |= event->time > exchange->first_exit;
	if (event->role & RP_ROLE_SINK)
		exchange->first_exit = RP_MIN(exchange->first_exit, end_of(event));
	(is_collective ? enter_collective : enter_message)(self, thread, event, number);
	exchange->entered++;
	exchange->roles |= event->role;
	thread->roles |= event->role;
	if (!(event->role & RP_ROLE_SEND)) {
		exchange->users++;
		*RP_PUSH(*(is_request ? &thread->requests : &thread->needs)) =
		    (struct part){number, event->role};
	}
	rp_exchanges_settle(&self->exchanges, number);
	if (thread->requests.n > MAX_REQUESTS)
		remove_request(self, thread, 0);
}

static void
begin_call(struct replay *self, struct thread *thread, const struct rp_event *event)
{
	bool was_poll = thread->call.traits & RP_CALL_POLLS;
	bool goes_on = (event->traits & RP_CALL_BLOCKS) && !(event->role & RP_ROLE_COLLECTIVE);

	thread->still_waiting &=
	    goes_on && (!was_poll || event->time - end_of(&thread->call) <= POLLING_GAP);
	rp_thread_time_advance(&self->result->divider, &thread->time, event->time, event->path);
	if (!thread->still_waiting && ((event->traits & RP_CALL_BLOCKS) || event->role))
		rp_thread_time_chain(&self->result->divider, &thread->time);
	thread->call = *event;
	thread->in_call = true;
	thread->has_late_receiver = false;
	thread->roles = 0;
	if (event->traits & RP_CALL_POSTS_RECEIVE)
		post_receive(self, thread, event);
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

static void
count_waiting(struct replay *self, uint32_t thread, uint32_t path, enum rp_wait_kind kind,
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

/* Drops the recent steps up to the moment AWAITED, and makes its chain that of THREAD. */
static void
wait_for(struct replay *self, struct thread *thread, struct awaited awaited)
{
	struct rp_moment_in_chain *chained = &thread->time.chained;
	int64_t left = awaited.moment.time - chained->time, in_mpi = 0;
	size_t kept = 0;

	for (size_t i = 0; i < thread->time.recent.n; i++) {
		struct rp_history_step step = thread->time.recent.v[i];
		int64_t length = RP_MIN(left, step.length);

		if (step.kind >= RP_STEP_MPI) {
			count_waiting(self, chained->thread, step.path, awaited.kind, length);
			in_mpi += length;
		}
		left -= length;
		if ((step.length -= length))
			thread->time.recent.v[kept++] = step;
	}
	thread->time.recent.n = kept;
	rp_blame_wait(self->blame, *chained, awaited.moment,
	              traced(self, chained->thread)->is_main ? in_mpi : 0);
	chained->step = awaited.moment.step;
	chained->time = awaited.moment.time;
}

static int
compare_messages(const void *left, const void *right, void *unused)
{
	const struct rp_waited_message *a = left, *b = right;

	(void)unused;
	return a->waited != b->waited ? RP_COMPARE(b->waited, a->waited)
	       : a->sent != b->sent   ? RP_COMPARE(a->sent, b->sent)
	                              : RP_COMPARE(a->receiver, b->receiver);
}

static void
trim_messages(struct replay *self)
{
	struct rp_waits *waits = self->waits;

	rp_sort(waits->messages.v, waits->messages.n, sizeof(*waits->messages.v), compare_messages,
	        NULL);
	if (waits->messages.n > self->wanted_messages) {
		waits->messages.n = self->wanted_messages;
		self->least_kept_wait = waits->messages.v[waits->messages.n].waited + 1;
	}
}

static void
keep_messages(struct replay *self, const struct thread *thread)
{
	for (size_t i = 0; i < thread->needs.n; i++) {
		const struct rp_exchange *message =
		    &self->exchanges.all.v[thread->needs.v[i].exchange];
		int64_t waited = RP_MAX(message->last.time - thread->time.chained.time, 0);

		if (!(message->roles & RP_ROLE_SEND) || waited < self->least_kept_wait)
			continue;
		*RP_PUSH(self->waits->messages) =
		    (struct rp_waited_message){traced(self, message->last.thread)->rank,
		                               traced(self, thread->call.thread)->rank,
		                               message->last.time,
		                               end_of(&thread->call),
		                               (int64_t)RP_MIN(message->bytes, 9e18F),
		                               waited};
		if (self->waits->messages.n >= 2 * self->wanted_messages)
			trim_messages(self);
	}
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

	rp_thread_time_add_step(&thread->time,
	                        (struct rp_history_step){.length = call->length - unexplained,
	                                                 .kind = RP_STEP_MPI,
	                                                 .path = call->path});
	rp_thread_time_add_step(&thread->time, (struct rp_history_step){.length = unexplained,
	                                                                .kind = RP_STEP_UNEXPLAINED,
	                                                                .path = call->path});
	count_waiting(self, call->thread, call->path, RP_PARTNER_UNKNOWN, unexplained);
	thread->time.divided = end_of(call);
	thread->mpi_time += (double)call->length;
}

static void
end_call(struct replay *self, struct thread *thread)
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
	if (self->wanted_messages)
		keep_messages(self, thread);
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

/* With coarse clocks, a call may end at the very time at which the one that it needs begins. */
static bool
must_postpone(const struct replay *self, const struct thread *thread, const struct rp_event *event)
{
	struct awaited needed;

	if (thread->is_postponed)
		return true;
	if (!thread->in_call || event->time != end_of(&thread->call) ||
	    event->kind == RP_EVENT_SAME_SPAN)
		return false;
	for (size_t i = 0; i < thread->needs.n; i++)
		if ((thread->needs.v[i].role & RP_ROLE_SINK) &&
		    !find_needed(self, thread->needs.v[i], event->time, &needed))
			return true;
	return false;
}

/* What lies inside an MPI call counts as part of that call. */
static void
take_event(struct replay *self, struct thread *thread, const struct rp_event *event)
{
	bool is_inside = thread->in_call &&
	                 (event->kind == RP_EVENT_SAME_SPAN || event->time < end_of(&thread->call));

	if (thread->in_call && !is_inside)
		end_call(self, thread);
	if (!is_inside && event->traits)
		begin_call(self, thread, event);
	else if (!is_inside)
		rp_thread_time_add_event(&self->result->divider, &thread->time, event);
	if (event->role)
		enter_exchange(self, thread, event);
}

/* Takes the postponed events, which all have one time, in an order that suits their calls. */
static void
take_postponed(struct replay *self)
{
	for (int pass = 1; self->postponed.n; pass++) {
		size_t kept = 0;

		for (size_t i = 0; i < self->postponed.n; i++)
			self->threads[self->postponed.v[i].thread].is_postponed = false;
		for (size_t i = 0; i < self->postponed.n; i++) {
			struct rp_event event = self->postponed.v[i];
			struct thread *thread = &self->threads[event.thread];

			thread->is_postponed =
			    pass < MAX_TIE_PASSES && must_postpone(self, thread, &event);
			if (thread->is_postponed)
				self->postponed.v[kept++] = event;
			else
				take_event(self, thread, &event);
		}
		if (kept == self->postponed.n)
			pass = MAX_TIE_PASSES;
		self->postponed.n = kept;
	}
}

static bool
take_events(struct replay *self)
{
	struct rp_extsort *events = self->trace->events;
	const struct rp_event *event;

	rp_extsort_rewind(events);
	for (uint64_t count = 1;
	     !self->result->clocks_disagree && (event = rp_extsort_next(events)); count++) {
		struct thread *thread = &self->threads[event->thread];

		if (count % CHECK_INTERVAL == 0 &&
		    !rp_history_check(&self->result->divider.history))
			return false;
		if (self->postponed.n && self->postponed.v->time != event->time)
			take_postponed(self);
		if ((thread->is_postponed = must_postpone(self, thread, event)))
			*RP_PUSH(self->postponed) = *event;
		else if (thread->time.end != INT64_MIN)
			take_event(self, thread, event);
	}
	take_postponed(self);
	return rp_extsort_check(events, "cannot sort the trace");
}

/* All chains begin with the run, so a thread that starts later has a step for that. */
static void
start_thread(struct replay *self, uint32_t number)
{
	const struct rp_traced_thread *known = traced(self, number);
	struct rp_thread_time *time = &self->threads[number].time;
	struct rp_str frame = known->is_main ? RP_STR("start-up") : RP_STR("other threads");

	*time = (struct rp_thread_time){{self->trace->run.start, RP_CHAIN_START, number},
	                                known->life.start,
	                                known->life.end,
	                                .is_sampled = known->sampled};
	if (rp_time_range_is_empty(known->life))
		return;
	rp_thread_time_add_step(
	    time,
	    (struct rp_history_step){.length = known->life.start - self->trace->run.start,
	                             .kind = RP_STEP_MPI,
	                             .path = rp_tree_child(self->waits->paths, RP_ROOT, frame)});
}

static void
end_thread(struct replay *self, struct thread *thread)
{
	const struct rp_traced_thread *known = traced(self, thread->time.chained.thread);
	struct rp_waits *waits = self->waits;
	double useful;

	if (thread->in_call)
		end_call(self, thread);
	if (!known->is_main)
		return;
	rp_thread_time_advance(&self->result->divider, &thread->time, known->life.end, RP_ROOT);
	rp_thread_time_chain(&self->result->divider, &thread->time);
	if (is_later(self, thread->time.chained, self->result->end))
		self->result->end = thread->time.chained;
	useful = (double)(known->life.end - known->life.start) - thread->mpi_time;
	rp_waits_add_useful(waits, known->rank, 1, useful);
	if (self->trace->on_many_nodes && (~thread->all_roles & (RP_ROLE_SOURCE | RP_ROLE_SINK)))
		rp_rankset_add(&waits->gaps[RP_UNCHECKED_CLOCKS].ranks, known->rank, known->rank);
}

/* In MPI_Finalize, every rank waits for the last. */
static void
finalize(struct replay *self, const struct rp_traced_rank *rank, uint32_t path)
{
	struct rp_moment_in_chain own =
	    self->threads[rank->main_thread - self->trace->threads.v].time.chained;
	int64_t length = self->result->end.time - own.time;

	count_waiting(self, own.thread, path,
	              rank->unfinished ? RP_PARTNER_UNKNOWN : RP_LATE_FINALIZE, length);
	if (length > 0 && !rank->unfinished)
		rp_blame_wait(self->blame, own, self->result->end, length);
}

static int
compare_ranks(const void *a, const void *b)
{
	return RP_COMPARE(((const struct rp_traced_rank *)a)->rank,
	                  ((const struct rp_traced_rank *)b)->rank);
}

static void
end_run(struct replay *self)
{
	uint32_t path = rp_tree_child(self->waits->paths, RP_ROOT, RP_STR("MPI_Finalize||mpi"));
	size_t count = rp_table_count(self->trace->ranks);
	struct rp_traced_rank **ranks =
	    (struct rp_traced_rank **)rp_table_sorted(self->trace->ranks, compare_ranks);

	for (size_t i = 0; i < count; i++)
		if (ranks[i]->main_thread)
			end_thread(self,
			           &self->threads[ranks[i]->main_thread - self->trace->threads.v]);
	for (size_t i = 0; i < count; i++)
		if (ranks[i]->main_thread)
			finalize(self, ranks[i], path);
	trim_messages(self);
	free(ranks);
}

bool
rp_replay(struct rp_replayed *replayed, const struct rp_trace_events *trace, struct rp_waits *waits,
          size_t messages)
{
	struct replay self = {replayed, trace, waits,
	                      rp_alloc(trace->threads.n, sizeof(struct thread)),
	                      .wanted_messages = messages};
	bool ok;

	*replayed = (struct rp_replayed){
	    .divider = {.paths = waits->paths, .last_sampled = rp_table_create(sizeof(uint32_t))},
	    .costs = rp_table_create(sizeof(struct rp_path_cost)),
	    .sampled_causes = rp_table_create(sizeof(struct rp_sampled_cause)),
	    .end = {.time = INT64_MIN}};
	rp_history_start(&replayed->divider.history, trace->threads.n);
	rp_exchanges_start(&self.exchanges, waits, trace->threads.n);
	self.lacks_ranks =
	    waits->gaps[RP_MISSING_RANKS].ranks.n || waits->gaps[RP_UNTRACED_RANKS].ranks.n;
	self.blame = rp_blame_create(trace, replayed);
	for (uint32_t i = 0; i < trace->threads.n; i++)
		start_thread(&self, i);
	ok = take_events(&self);
	if (ok && !replayed->clocks_disagree)
		end_run(&self);
	rp_sampled_causes_resolve(replayed->sampled_causes, replayed->costs);
	replayed->slots = slot_of(&self, (uint32_t)self.exchanges.all.n, false);
	for (struct thread *thread = self.threads; thread < self.threads + trace->threads.n;
	     thread++) {
		rp_thread_time_free(&thread->time);
		free(thread->needs.v);
		free(thread->requests.v);
		free(thread->finished.v);
	}
	rp_exchanges_finish(&self.exchanges);
	rp_blame_destroy(self.blame);
	free(self.threads);
	free(self.postponed.v);
	return ok;
}

void
rp_replayed_free(struct rp_replayed *replayed)
{
	rp_time_divider_free(&replayed->divider);
	rp_table_destroy(replayed->costs);
	rp_table_destroy(replayed->sampled_causes);
}
