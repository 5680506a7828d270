/* MPI's state as padb --mpi-queue prints it, and as its helper minfo does, one file a rank. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/launcher_prefix.h"
#include "record/mpi_calls.h"

enum { SEND, RECEIVE, UNEXPECTED };
enum { PENDING, MATCHED, COMPLETE };

/* Text is raw. */
struct comm {
	int32_t index;
	struct rp_str name, id;
	int64_t rank, size;
	RP_ARRAY(int32_t) members;
};

struct coll {
	size_t comm;
	struct rp_str name;
	int64_t count;
	bool active;
};

struct message {
	size_t comm;
	int64_t index, type, status, local, global, length, tag, tag_wild;
};

struct process {
	int32_t rank;
	RP_ARRAY(struct comm) comms;
	RP_ARRAY(struct coll) colls;
	RP_ARRAY(struct message) messages;
	enum { ANY_LINE, NAME_LINE, NOTE_LINE, EXIT_LINE } expects;
	bool in_message, in_minfo_comm;
};

struct parser {
	struct rp_import *import;
	struct rp_table *processes;
	struct rp_arena arena;
	struct rp_buf attrs, text;
	struct rp_place place;
};

static struct comm *
comm_numbered(struct process *process, int32_t index)
{
	if (!process->comms.n || process->comms.v[process->comms.n - 1].index != index)
		*RP_PUSH(process->comms) = (struct comm){.index = index, .rank = -1};
	return &process->comms.v[process->comms.n - 1];
}

/* Reads a line that is KEY and then a number, perhaps in quotes. */
static bool
is_number(struct rp_str line, const char *key, int64_t *number)
{
	if (!rp_str_skip(&line, key))
		return false;
	if (rp_str_skip(&line, "'"))
		rp_str_chop(&line, "'");
	return rp_parse_int64(line, number);
}

/* Reads "KEYlocal L global G". */
static bool
is_rank_pair(struct rp_str line, const char *key, int64_t *local, int64_t *global)
{
	return rp_str_skip(&line, key) && rp_str_skip(&line, "local ") &&
	       rp_parse_int64(rp_str_cut(&line, ' '), local) && is_number(line, "global ", global);
}

static bool
is_text(struct parser *self, struct rp_str line, const char *key, struct rp_str *text)
{
	if (!rp_str_skip(&line, key) || (rp_str_skip(&line, "'") && !rp_str_chop(&line, "'")))
		return false;
	*text = rp_arena_copy(&self->arena, line);
	return true;
}

static bool
add_member(struct comm *comm, int64_t rank)
{
	if (rank < 0 || rank > INT32_MAX)
		return false;
	*RP_PUSH(comm->members) = (int32_t)rank;
	return true;
}

static bool
add_coll(struct process *process, struct rp_str name, int64_t count, bool active)
{
	if (!process->comms.n || count < 0)
		return false;
	*RP_PUSH(process->colls) = (struct coll){process->comms.n - 1, name, count, active};
	return true;
}

/* What follows "commI: ". */
static bool
parse_comm(struct parser *self, struct process *process, struct comm *comm, struct rp_str line)
{
	int64_t local, global, count;
	struct rp_str name;

	if (is_rank_pair(line, "Rank: ", &local, &global))
		return local == (int64_t)comm->members.n && add_member(comm, global);
	if (!rp_str_skip(&line, "Collective '"))
		return is_text(self, line, "name: ", &comm->name) ||
		       is_text(self, line, "id: ", &comm->id) ||
		       is_number(line, "rank: ", &comm->rank) ||
		       is_number(line, "size: ", &comm->size);
	name = rp_arena_copy(&self->arena, rp_str_cut(&line, '\''));
	return is_number(rp_str_cut(&line, ','), ": call count ", &count) &&
	       (rp_str_is(line, " active") || rp_str_is(line, " not active")) &&
	       add_coll(process, name, count, rp_str_is(line, " active"));
}

static bool
has_known_type(const struct message *message)
{
	return message->type >= SEND && message->type <= UNEXPECTED;
}

static struct message *
add_message(struct process *process, int64_t index)
{
	struct message *message = RP_PUSH(process->messages);

	*message = (struct message){process->comms.n - 1, index,        .local = -1,
	                            .global = -1,         .length = -1, .tag = -1};
	return message;
}

/* What follows "msgJ: ". Past its first line, whatever is not a field is the library's free text.
 */
static bool
parse_queued_message(struct process *process, int32_t index, struct rp_str line)
{
	struct message *message =
	    process->messages.n ? &process->messages.v[process->messages.n - 1] : NULL;

	if (process->comms.n && rp_str_skip(&line, "Operation ")) {
		message = add_message(process, index);
		message->type = -1;
		if (!rp_parse_int64(rp_str_cut(&line, ' '), &message->type))
			return false;
		rp_str_cut(&line, ' ');
		return rp_str_skip(&line, "status ") &&
		       rp_parse_int64(rp_str_cut(&line, ' '), &message->status) &&
		       has_known_type(message);
	}
	if (!message || message->index != index)
		return false;
	if (rp_str_starts(line, "Rank local "))
		return is_rank_pair(line, "Rank ", &message->local, &message->global);
	if (rp_str_starts(line, "Size desired ") || rp_str_starts(line, "Tag desired ") ||
	    rp_str_starts(line, "tag_wild "))
		return is_number(line, "Size desired ", &message->length) ||
		       is_number(line, "Tag desired ", &message->tag) ||
		       is_number(line, "tag_wild ", &message->tag_wild);
	return true;
}

/* What follows "Msg: ". */
static bool
parse_minfo_message(struct process *process, struct rp_str line)
{
	struct message *message;
	int64_t ignored;

	if (rp_str_is(line, "start:1") && process->comms.n && !process->in_message)
		return process->in_message = add_message(process, -1);
	if (!process->in_message)
		return false;
	message = &process->messages.v[process->messages.n - 1];
	process->in_message = !rp_str_is(line, "done:1");
	if (is_number(line, "op_type:", &message->type))
		return has_known_type(message);
	if (is_number(line, "status:", &message->status) ||
	    is_number(line, "tag_wild:", &message->tag_wild) ||
	    is_number(line, "system_buffer:", &ignored) || !process->in_message)
		return true;
	if (rp_str_skip(&line, "actual_"))
		return rp_str_among(rp_str_cut(&line, ':'), "local_rank global_rank length tag") &&
		       rp_parse_int64(line, &ignored);
	return is_number(line, "desired_local_rank:", &message->local) ||
	       is_number(line, "desired_global_rank:", &message->global) ||
	       is_number(line, "desired_length:", &message->length) ||
	       is_number(line, "desired_tag:", &message->tag);
}

/* What follows "out: c:I ". */
static bool
parse_minfo_comm(struct parser *self, struct process *process, struct comm *comm,
                 struct rp_str line)
{
	int64_t rank;

	process->in_minfo_comm = true;
	if (rp_str_starts(line, "str:") && rp_str_ends(line, " name"))
		return (process->expects = NAME_LINE);
	if (is_number(line, "rt:", &rank))
		return add_member(comm, rank);
	return is_number(line, "rank:", &comm->rank) || is_number(line, "size:", &comm->size) ||
	       is_text(self, line, "id:", &comm->id);
}

static bool
parse_minfo_coll(struct process *process, struct rp_str line)
{
	int64_t id, count, active;

	return is_number(rp_str_cut(&line, ' '), "id:", &id) &&
	       is_number(rp_str_cut(&line, ' '), "count:", &count) &&
	       is_number(line, "active:", &active) && id >= 0 && rp_mpi_padb_name(id) &&
	       (active == 0 || active == 1) &&
	       add_coll(process, rp_str(rp_mpi_padb_name(id)), count, active);
}

static void
take_announced_text(struct parser *self, struct process *process, struct rp_str line)
{
	if (process->expects == NAME_LINE)
		process->comms.v[process->comms.n - 1].name = rp_arena_copy(&self->arena, line);
	else if (process->expects == NOTE_LINE)
		rp_info(RP_VERBOSE, "%s:%" PRIu64 ": minfo says: %.*s", self->place.file,
		        self->place.line, RP_FMT(line));
	else if (!rp_str_is(line, "ok"))
		rp_intake_cut_short(self->import->intake, self->place, "minfo gave up");
	process->expects = ANY_LINE;
}

static bool
parse(struct parser *self, struct process *process, struct rp_str line)
{
	struct rp_str rest = line;
	int32_t index;

	if (rp_str_skip(&line, "Msg: "))
		return parse_minfo_message(process, line);
	if (process->in_message || !line.n)
		return true;
	if (rp_str_skip(&rest, "comm") && rp_take_index(&rest, &index) && rp_str_skip(&rest, ": "))
		return parse_comm(self, process, comm_numbered(process, index), rest);
	if (rp_str_skip(&line, "msg"))
		return rp_take_index(&line, &index) && rp_str_skip(&line, ":") &&
		       parse_queued_message(process, index, rp_str_trim(line));
	if (rp_str_skip(&line, "out: c:"))
		return rp_take_index(&line, &index) && rp_str_skip(&line, " ") &&
		       parse_minfo_comm(self, process, comm_numbered(process, index), line);
	if (rp_str_skip(&line, "col: "))
		return parse_minfo_coll(process, line);
	if (rp_str_skip(&line, "zzz: str:"))
		return (process->expects = rp_str_ends(line, " exit") ? EXIT_LINE : NOTE_LINE);
	process->in_minfo_comm &= !rp_str_is(line, "done");
	return rp_str_is(line, "done");
}

static bool
take_line(void *context, const struct rp_rank_line *line)
{
	struct parser *self = context;
	int32_t rank = line->rank >= 0 ? line->rank : self->import->rank;
	struct process *process = rp_table_put(self->processes, RP_KEY(rank), NULL);

	process->rank = rank;
	if (line->is_stderr)
		return true;
	self->place = line->place;
	if (process->expects) {
		take_announced_text(self, process, rp_str_trim(line->text));
		return true;
	}
	return parse(self, process, rp_str_trim(line->text)) ||
	       rp_intake_bad_line(self->import->intake, line->place,
	                          "not a line of padb's --mpi-queue or of minfo");
}

/* Communicators from one split share an id, so add the world rank of the first member. */
static void
write_record(struct parser *self, const struct process *process, const struct comm *comm,
             struct rp_fields fields)
{
	struct rp_buf key = {0};
	struct rp_id id = {0};

	rp_buf_printf(&key, "%.*s(%d)", RP_FMT(comm->id), comm->members.n ? comm->members.v[0] : 0);
	rp_attr_add(&self->attrs, "comm", rp_buf_str(&key));
	rp_id_set(&id, RP_RANK, process->rank);
	fields.valued = fields.value >= 0;
	fields.attrs = rp_buf_str(&self->attrs);
	rp_write_for(self->import->out, id, NULL, fields);
	self->attrs.n = 0;
	rp_buf_free(&key);
}

static struct rp_str
as_path(struct parser *self, struct rp_str name)
{
	self->text.n = 0;
	if (name.n)
		rp_path_add_raw(&self->text, (struct rp_frame){.name = name});
	return rp_buf_str(&self->text);
}

static bool
write_comm(struct parser *self, const struct process *process, const struct comm *comm)
{
	struct rp_rankset members = {0};

	if (!comm->id.n || comm->size < 1 || comm->size != (int64_t)comm->members.n)
		return rp_error(
		    "%s: communicator %d of rank %d lacks its id, or lists %zu of %" PRId64
		    " members",
		    self->import->path, comm->index, process->rank, comm->members.n, comm->size);
	for (size_t i = 0; i < comm->members.n; i++)
		rp_rankset_add(&members, comm->members.v[i], comm->members.v[i]);
	rp_buf_adds(&self->attrs, "members=");
	rp_rankset_format(&self->attrs, rp_rankset_tidy(&members), 0);
	rp_rankset_free(&members);
	write_record(self, process, comm,
	             (struct rp_fields){
	                 .kind = RP_COMM, .value = comm->size, .path = as_path(self, comm->name)});
	return true;
}

static void
write_message(struct parser *self, const struct process *process, const struct message *message,
              bool waits)
{
	static const char *const names[] = {"pending_send", "pending_receive",
	                                    "unexpected_message"};
	const struct comm *comm = &process->comms.v[message->comm];
	int64_t peer = message->local >= 0 && message->local < (int64_t)comm->members.n
	                   ? comm->members.v[message->local]
	                   : -1;

	peer = message->local >= 0 && message->global >= 0 ? message->global : peer;
	rp_buf_printf(&self->attrs, peer < 0 ? "peer=any" : "peer=%" PRId64, peer);
	rp_buf_printf(&self->attrs,
	              message->tag_wild || message->tag < 0 ? " tag=any" : " tag=%" PRId64,
	              message->tag);
	if (waits && message->type != UNEXPECTED)
		rp_attr_add(&self->attrs, "wait", RP_STR("any"));
	write_record(self, process, comm,
	             (struct rp_fields){.kind = RP_MSG,
	                                .value = message->length,
	                                .path = rp_str(names[message->type])});
}

/*
 * padb does not say what a rank is blocked on. A rank that is in no collective is assumed to wait
 * for any of its pending messages.
 */
static bool
write_process(struct parser *self, struct process *process)
{
	const struct comm *first = process->comms.v;
	bool waits = true;

	if (process->in_minfo_comm || process->in_message)
		rp_intake_cut_short(self->import->intake, self->place,
		                    "a communicator has no done line");
	if (process->rank < 0 && first->rank >= 0 && first->rank < (int64_t)first->members.n)
		process->rank = first->members.v[first->rank];
	if (process->rank < 0)
		return rp_error(
		    "%s: the rank is unknown; put %%r for it in the file name, or use --rank",
		    self->import->path);
	for (size_t i = 0; i < process->comms.n - process->in_minfo_comm; i++)
		if (!write_comm(self, process, &process->comms.v[i]))
			return false;
	for (size_t i = 0; i < process->colls.n; i++) {
		const struct coll *coll = &process->colls.v[i];

		waits &= !coll->active;
		rp_attr_add_number(&self->attrs, "active", coll->active);
		write_record(self, process, &process->comms.v[coll->comm],
		             (struct rp_fields){.kind = RP_COLL,
		                                .value = coll->count,
		                                .path = as_path(self, coll->name)});
	}
	for (size_t i = 0; i < process->messages.n; i++)
		waits &= process->messages.v[i].status != MATCHED;
	for (size_t i = 0; i < process->messages.n; i++)
		if (process->messages.v[i].status != COMPLETE &&
		    has_known_type(&process->messages.v[i]))
			write_message(self, process, &process->messages.v[i], waits);
	return true;
}

bool
rp_import_padb_queue(struct rp_import *import)
{
	struct parser self = {.import = import,
	                      .processes = rp_table_create(sizeof(struct process))};
	bool ok = rp_read_rank_lines(import, take_line, &self);

	for (size_t i = 0; i < rp_table_count(self.processes); i++) {
		struct process *process = rp_table_at(self.processes, i);

		ok = ok && (!process->comms.n || write_process(&self, process));
		for (size_t j = 0; j < process->comms.n; j++)
			free(process->comms.v[j].members.v);
		free(process->comms.v);
		free(process->colls.v);
		free(process->messages.v);
	}
	rp_table_destroy(self.processes);
	rp_arena_free(&self.arena);
	rp_buf_free(&self.attrs);
	rp_buf_free(&self.text);
	return ok;
}
