/* Begins an MPI call in the replay, and enters it in its messages or its collective. */
#include "waits/replay_private.h"

enum {
	POLLING_GAP = 50000, /* nanoseconds between two polls that are still one wait */
	MAX_REQUESTS = 16    /* unfinished non-blocking collectives of a thread */
};

static struct rp_moment_in_chain
arrive(struct replay *self, struct thread *thread, enum rp_step_kind kind, uint32_t slot)
{
	rp_thread_time_chain(&self->result->divider, &thread->time);
	add_dependency(self, thread, kind, slot);
	return thread->time.chained;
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
		thread->send = number;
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

void
rp_replay_enter_exchange(struct replay *self, struct thread *thread, const struct rp_event *event)
{
	uint32_t number = rp_exchanges_put(&self->exchanges, event->key);
	struct rp_exchange *exchange = &self->exchanges.all.v[number];
	bool is_collective = event->role & RP_ROLE_COLLECTIVE;
	bool is_request = is_collective && !(event->traits & RP_CALL_BLOCKS);
	int32_t rank = traced(self, event->thread)->rank;

	if (exchange->roles & event->role & (RP_ROLE_SEND | RP_ROLE_RECEIVE)) {
		rp_replay_count_unmatched(self, event->role, rank);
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

void
rp_replay_begin_call(struct replay *self, struct thread *thread, const struct rp_event *event)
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
