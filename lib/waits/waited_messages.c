/* Keeps the messages for which ranks waited longest, for drawing. */
#include "waits/replay_private.h"

static int
compare_messages(const void *left, const void *right, void *unused)
{
	const struct rp_waited_message *a = left, *b = right;

	(void)unused;
	return a->waited != b->waited ? RP_COMPARE(b->waited, a->waited)
	       : a->sent != b->sent   ? RP_COMPARE(a->sent, b->sent)
	                              : RP_COMPARE(a->receiver, b->receiver);
}

void
rp_replay_trim_messages(struct replay *self)
{
	struct rp_waits *waits = self->waits;

	rp_sort(waits->messages.v, waits->messages.n, sizeof(*waits->messages.v), compare_messages,
	        NULL);
	if (waits->messages.n > self->wanted_messages) {
		waits->messages.n = self->wanted_messages;
		self->least_kept_wait = waits->messages.v[waits->messages.n].waited + 1;
	}
}

void
rp_replay_keep_messages(struct replay *self, const struct thread *thread)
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
			rp_replay_trim_messages(self);
	}
}
