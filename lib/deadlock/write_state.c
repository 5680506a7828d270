/* Writes the current records, less what no verdict looks at. Stacks keep their older snapshots. */
#include "deadlock/write_state.h"
#include "base/hashtable.h"
#include "base/number.h"

struct writer {
	const struct rp_mpi_state *state;
	struct rp_writer *out;
	struct rp_buf attrs;
	int64_t last_active; /* until a proc record has carried it */
};

static void
write_record(struct writer *self, const struct rp_merged_record *merged,
             const struct rp_rankset *ranks, const struct rp_first_death *death)
{
	struct rp_fields fields = {merged->says.kind, .path = merged->says.path};
	struct rp_str attrs = merged->says.attrs, key, value;
	int64_t number;

	self->attrs.n = 0;
	while (rp_attr_next(&attrs, &key, &value))
		if (rp_str_is(key, "value") && rp_parse_int64(value, &number)) {
			fields.valued = true;
			fields.value = number;
		} else if (!rp_str_is(key, "repeated")) {
			rp_buf_adds(&self->attrs, self->attrs.n ? " " : "");
			rp_buf_add(&self->attrs, rp_str_between(key.p, value.p + value.n));
		}
	if (fields.kind == RP_MSG &&
	    (merged->ranks.has_repeated || rp_attr(merged->says.attrs, "repeated").n))
		rp_attr_add_number(&self->attrs, "repeated", 1);
	if (death)
		rp_attr_add_number(&self->attrs, "died", death->time);
	if (fields.kind == RP_PROC && self->last_active) {
		rp_attr_add_number(&self->attrs, "last_active", self->last_active);
		self->last_active = 0;
	}
	if (merged->says.snap)
		rp_attr_add_number(&self->attrs, "snap", merged->says.snap);
	fields.attrs = rp_buf_str(&self->attrs);
	rp_write_for(self->out, merged->thread, ranks, fields);
}

/* The first to die gets a second record, with the time. */
static void
write_proc(struct writer *self, const struct rp_merged_record *proc, const struct rp_rankset *ranks)
{
	struct rp_str cause = rp_attr(proc->says.attrs, "cause");
	const struct rp_first_death *first = rp_cause_is_outside(cause)
	                                         ? &self->state->input.first_from_outside
	                                         : &self->state->input.first_own;

	write_record(self, proc, ranks, NULL);
	if (cause.n && first->is_known && rp_rankset_has(ranks, first->rank))
		write_record(self, proc,
		             &(struct rp_rankset){
		                 .v = &(struct rp_interval){first->rank, first->rank}, .n = 1},
		             first);
}

/* A send that has left is only a hint, and none if it is known to have been received. */
static void
drop_received(const struct rp_mpi_state *state, const struct rp_statement *says,
              struct rp_rankset *ranks)
{
	struct rp_rankset received = {0};
	int64_t peer;

	if (!rp_str_is(says->path, "sent") || rp_attr(says->attrs, "request").n ||
	    !rp_parse_int64(rp_attr(says->attrs, "peer"), &peer) ||
	    !rp_rankset_has(&state->balance.counted, (int32_t)peer))
		return;
	rp_rankset_add_set(&received, ranks);
	rp_rankset_intersect(&received, &state->balance.counted);
	rp_remove_senders(&state->balance, (int32_t)peer, &received);
	rp_rankset_subtract(ranks, &received);
	rp_rankset_free(&received);
}

/* Frames inside MPI differ from rank to rank, and no verdict looks at them. */
static void
write_stacks(struct writer *self)
{
	struct rp_merged_record_list stacks = rp_merged_records_of(self->state->records, RP_STACK);
	struct rp_merged_records *cut = rp_merged_records_create();
	struct rp_buf ranks = {0};

	for (size_t i = 0; i < stacks.n; i++) {
		struct rp_statement says = stacks.v[i]->says;
		const struct rp_location *where = rp_locate(self->state->locations, says.path);
		struct rp_id id = stacks.v[i]->thread;
		struct rp_str attrs = says.attrs, key, value;

		self->attrs.n = 0;
		while (rp_attr_next(&attrs, &key, &value))
			if (rp_str_among(key, where && where->call.n
			                          ? "fault"
			                          : "fault doing file syscall holder_thread")) {
				rp_buf_adds(&self->attrs, self->attrs.n ? " " : "");
				rp_buf_add(&self->attrs, rp_str_between(key.p, value.p + value.n));
			}
		says.path = where ? where->path : says.path;
		says.attrs = rp_buf_str(&self->attrs);
		rp_id_set_ranks(&id, &stacks.v[i]->ranks, &ranks);
		rp_merged_records_add(cut, 0, &id, says);
	}
	rp_merged_records_finish(cut);
	rp_merged_records_write(cut, RP_STACK, self->out);
	rp_merged_records_destroy(cut);
	rp_buf_free(&ranks);
}

void
rp_write_state(struct rp_writer *out, const struct rp_mpi_state *state)
{
	struct writer self = {state, out, {0}, state->input.last_active};
	struct rp_merged_record_list all = rp_merged_records_all(state->records);
	struct rp_rankset *current = rp_alloc(all.n, sizeof(*current));

	rp_current_ranks(current, all, (struct rp_merged_record_list){0});
	for (size_t i = 0; i < all.n; i++) {
		enum rp_kind kind = all.v[i]->says.kind;

		if (kind == RP_MSG)
			drop_received(state, &all.v[i]->says, &current[i]);
		if (current[i].n && kind == RP_PROC)
			write_proc(&self, all.v[i], &current[i]);
		else if (current[i].n && kind != RP_STACK)
			write_record(&self, all.v[i], &current[i], NULL);
		rp_rankset_free(&current[i]);
	}
	write_stacks(&self);
	rp_message_balance_write(&state->balance, out);
	rp_buf_free(&self.attrs);
	free(current);
}
