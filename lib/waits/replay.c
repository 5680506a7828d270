/* Hands the events of a trace to their threads in order of time, from MPI_Init to MPI_Finalize. */
#include "waits/efficiency.h"
#include "waits/idle_ranks.h"
#include "waits/replay_private.h"
#include "waits/sampled_causes.h"

enum { MAX_TIE_PASSES = 64, CHECK_INTERVAL = 1 << 16 };

/* With coarse clocks, a call may end at the very time at which the one that it needs begins. */
static inline bool
must_postpone(const struct replay *self, const struct thread *thread, const struct rp_event *event)
{
	return thread->is_postponed ||
	       (thread->in_call && thread->needs.n && event->time == end_of(&thread->call) &&
	        event->kind != RP_EVENT_SAME_SPAN &&
	        rp_replay_lacks_partner(self, thread, event->time));
}

/* What lies inside an MPI call counts as part of that call. */
static void
take_event(struct replay *self, struct thread *thread, const struct rp_event *event)
{
	bool is_inside = thread->in_call &&
	                 (event->kind == RP_EVENT_SAME_SPAN || event->time < end_of(&thread->call));

	if (thread->in_call && !is_inside)
		rp_replay_end_call(self, thread);
	if (!is_inside && event->traits)
		rp_replay_begin_call(self, thread, event);
	else if (!is_inside)
		rp_thread_time_add_event(&self->result->divider, &thread->time, event);
	if (event->role)
		rp_replay_enter_exchange(self, thread, event);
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
	rp_thread_time_add_step(time, RP_STEP_MPI,
	                        rp_tree_child(self->waits->paths, RP_ROOT, frame), 0,
	                        known->life.start - self->trace->run.start);
}

static void
end_thread(struct replay *self, struct thread *thread)
{
	const struct rp_traced_thread *known = traced(self, thread->time.chained.thread);
	struct rp_waits *waits = self->waits;

	if (thread->in_call)
		rp_replay_end_call(self, thread);
	if (!known->is_main)
		return;
	rp_thread_time_advance(&self->result->divider, &thread->time, known->life.end, RP_ROOT);
	rp_thread_time_chain(&self->result->divider, &thread->time);
	if (is_later(self, thread->time.chained, self->result->end))
		self->result->end = thread->time.chained;
	rp_waits_add_useful(waits, known->rank, 1, rp_useful_time(known));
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

	rp_replay_count_waiting(self, own.thread, path,
	                        rank->unfinished ? RP_PARTNER_UNKNOWN : RP_LATE_FINALIZE, length);
	if (length > 0 && !rank->unfinished)
		rp_blame_wait(self->blame, (struct rp_wait){own, self->result->end}, length);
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
	rp_replay_trim_messages(self);
	free(ranks);
}

static void
count_unmatched(void *context, const struct rp_exchange *exchange)
{
	rp_replay_count_unmatched(context, exchange->roles, exchange->first_rank);
	rp_replay_count_waiting(context, exchange->last.thread, exchange->send_path,
	                        RP_PARTNER_UNKNOWN, exchange->send_length);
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
	rp_exchanges_start(&self.exchanges, trace->threads.n, count_unmatched, &self);
	self.lacks_ranks =
	    waits->gaps[RP_MISSING_RANKS].ranks.n || waits->gaps[RP_UNTRACED_RANKS].ranks.n;
	self.blame = rp_blame_create(trace, replayed);
	for (uint32_t i = 0; i < trace->threads.n; i++)
		start_thread(&self, i);
	ok = take_events(&self);
	if (ok && !replayed->clocks_disagree)
		end_run(&self);
	rp_blame_finish(self.blame);
	rp_discount_idle_ranks(replayed->costs, waits);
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
