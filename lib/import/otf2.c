/* OTF2 archives: regions as spans, with their messages and collectives. One rank at a time. */
#include <rankpipe/diag.h>

#include "import/otf2defs.h"

#ifndef RP_READS_OTF2

bool
rp_import_otf2(struct rp_import *import)
{
	return rp_error("%s: built without OTF2 3; install libotf2-trace-dev and build again",
	                import->path);
}

#else
#include <inttypes.h>
#include <stdio.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "import/common.h"

/* A communicator as the current rank sees it. */
struct comm {
	char key[24];
	const struct rp_otf2_group *peers; /* or NULL */
	int64_t collectives;
	bool is_inter;
};

enum role { SEND, RECEIVE, COMPLETION };

struct message {
	enum role role;
	int32_t peer;
	uint32_t tag;
	const struct comm *comm;
	uint64_t bytes, number; /* the number is 0 if it cannot be known */
};

/* A region that has been entered. Its buffers stay for the next at this depth. */
struct visit {
	const struct rp_otf2_region *region;
	int64_t start;
	size_t path_end;
	bool is_too_deep;
	RP_ARRAY(struct message) messages;
	struct rp_buf attrs;
};

struct thread {
	struct rp_buf id, path;
	RP_ARRAY(struct visit) visits;
	size_t depth;
	int64_t last;
	uint64_t ref;
};

struct importer {
	struct rp_import *import;
	struct rp_otf2 archive;
	uint64_t spans, stray_leaves, unclosed, samples, unfinished_receives, too_deep;
	bool stopped; /* for a reason that has been given */

	/* Of the current rank. */
	int32_t rank;
	struct rp_table *threads, *comms, *channels;
	struct thread *recent;
	int64_t first, last;
	uint64_t posted, completed;
};

static struct thread *
thread_at(struct importer *self, uint64_t ref, uint64_t ticks)
{
	const struct rp_otf2 *archive = &self->archive;
	rp_sum time = (rp_sum)ticks - archive->first_tick;

	if (archive->ticks_a_second != RP_SECOND)
		time = time * RP_SECOND / archive->ticks_a_second;
	if (!self->recent || self->recent->ref != ref)
		self->recent = rp_table_get(self->threads, RP_KEY(ref));
	if (time > INT64_MAX / 2 || time < INT64_MIN / 2) {
		self->stopped = !rp_error("%s: damaged archive: a time of rank %d is out of range",
		                          archive->anchor, self->rank);
		time = 0;
	}
	self->recent->last = (int64_t)time;
	self->first = RP_MIN(self->first, self->recent->last);
	self->last = RP_MAX(self->last, self->recent->last);
	return self->recent;
}

static OTF2_CallbackCode
verdict(const struct importer *self)
{
	return self->stopped ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

static void
extend_path(struct thread *thread, struct visit *visit)
{
	visit->is_too_deep = visit - thread->visits.v >= RP_DEEPEST_SPAN && !visit->region->is_mpi;
	if (!visit->is_too_deep) {
		rp_buf_adds(&thread->path, thread->path.n ? ";" : "");
		rp_buf_add(&thread->path, visit->region->frame);
	}
	visit->path_end = thread->path.n;
}

static struct visit *
enter(struct thread *thread, const struct rp_otf2_region *region)
{
	struct visit *visit;

	if (thread->depth == thread->visits.n)
		*RP_PUSH(thread->visits) = (struct visit){0};
	visit = &thread->visits.v[thread->depth++];
	visit->region = region;
	visit->start = thread->last;
	visit->messages.n = visit->attrs.n = 0;
	extend_path(thread, visit);
	return visit;
}

/* OWN is the message that the span's attrs describe. */
static void
add_messages(struct visit *visit, bool sends, const struct message *own)
{
	struct rp_buf *attrs = &visit->attrs;
	bool first = true;

	for (size_t i = 0; i < visit->messages.n; i++) {
		const struct message *message = &visit->messages.v[i];

		if ((message->role == SEND) != sends || !message->number)
			continue;
		if (first)
			rp_attr_add_escaped(attrs, sends ? "send" : "recv", RP_STR(""));
		else
			rp_buf_addc(attrs, ',');
		first = false;
		rp_buf_add_number(attrs, message->number);
		if (message != own)
			rp_buf_printf(attrs, ":%d:%" PRIu32 ":%s:%" PRIu64, message->peer,
			              message->tag, message->comm->key, message->bytes);
	}
}

static void
describe_messages(struct visit *visit)
{
	const struct message *own = NULL;
	size_t sends = 0;
	rp_sum bytes = 0;

	for (size_t i = 0; i < visit->messages.n; i++) {
		const struct message *message = &visit->messages.v[i];

		if (message->role == SEND || (message->role == RECEIVE && !own))
			own = message;
		sends += message->role == SEND;
		bytes += message->role == SEND ? message->bytes : 0;
	}
	if (visit->attrs.n || sends > 1)
		own = NULL;
	if (!visit->attrs.n && sends > 1)
		rp_attr_add_number(&visit->attrs, "bytes", RP_MIN(bytes, INT64_MAX));
	if (own) {
		rp_attr_add_number(&visit->attrs, "bytes", own->bytes);
		rp_attr_add_number(&visit->attrs, "peer", own->peer);
		rp_attr_add_number(&visit->attrs, "tag", own->tag);
		rp_attr_add_escaped(&visit->attrs, "comm", rp_str(own->comm->key));
	}
	add_messages(visit, true, own);
	add_messages(visit, false, own);
}

/* Regions that were entered inside this one and are still open move up a level. */
static void
leave(struct importer *self, struct thread *thread, size_t index, bool is_open)
{
	struct visit *visits = thread->visits.v, *visit = &visits[index];

	if (visit->messages.n)
		describe_messages(visit);
	if (is_open)
		rp_attr_add_number(&visit->attrs, "open", 1);
	self->spans++;
	self->too_deep += visit->is_too_deep;
	self->stopped |=
	    !visit->is_too_deep &&
	    !rp_write_fields(self->import->out,
	                     &(struct rp_fields){RP_SPAN,
	                                         true,
	                                         true,
	                                         visit->start,
	                                         RP_MAX(thread->last - visit->start, 0),
	                                         rp_buf_str(&thread->id),
	                                         {thread->path.p, visit->path_end},
	                                         rp_buf_str(&visit->attrs)});
	thread->path.n = index ? visits[index - 1].path_end : 0;
	for (thread->depth--; index < thread->depth; index++) {
		struct visit spare = visits[index];

		visits[index] = visits[index + 1];
		visits[index + 1] = spare;
		extend_path(thread, &visits[index]);
	}
}

static bool
is_member(const struct rp_otf2_group *group, int32_t rank)
{
	for (uint32_t i = 0; group && i < group->count; i++)
		if (group->members[i] == (uint64_t)rank)
			return true;
	return false;
}

static struct comm *
comm_of(struct importer *self, uint32_t ref)
{
	const struct rp_otf2 *archive = &self->archive;
	const struct rp_otf2_comm *known;
	bool fresh;
	struct comm *comm = rp_table_put(self->comms, RP_KEY(ref), &fresh);

	if (!fresh || !(known = rp_table_get(archive->comms, RP_KEY(ref))))
		return comm;
	comm->is_inter = known->is_inter;
	comm->peers = rp_table_get(archive->groups, RP_KEY(known->groups[0]));
	if (known->is_inter && is_member(comm->peers, self->rank))
		comm->peers = rp_table_get(archive->groups, RP_KEY(known->groups[1]));
	if (rp_str_is(rp_otf2_string(archive, known->name), "MPI_COMM_WORLD"))
		strcpy(comm->key, "0");
	else if (comm->peers && comm->peers->is_self)
		snprintf(comm->key, sizeof(comm->key), "%" PRIu64 ".%d", (uint64_t)ref + 1,
		         self->rank);
	else
		snprintf(comm->key, sizeof(comm->key), "%" PRIu64, (uint64_t)ref + 1);
	return comm;
}

/* -1 if there is none, as for MPI_PROC_NULL. */
static int32_t
world_rank(const struct importer *self, const struct comm *comm, uint32_t rank)
{
	const struct rp_otf2_group *group = comm->peers;
	uint64_t world = rank;

	if (!group || rank > INT32_MAX)
		return -1;
	if (group->is_self)
		return self->rank;
	if (!group->has_world_ranks)
		world = rank < group->count ? group->members[rank] : UINT64_MAX;
	return world < self->archive.world_size ? (int32_t)world : -1;
}

static struct visit *
mpi_call(struct thread *thread)
{
	struct visit *top = thread->depth ? &thread->visits.v[thread->depth - 1] : NULL;

	return top && top->region->is_mpi ? top : NULL;
}

/* A message outside any MPI call is given a call of length 0. */
static OTF2_CallbackCode
add_message(struct importer *self, struct thread *thread, enum role role, uint32_t peer,
            uint32_t comm_ref, uint32_t tag, uint64_t bytes)
{
	static const struct rp_otf2_region stand_ins[] = {
	    {{"MPI_Send||mpi", 13}, .is_mpi = true, .is_declared_mpi = true},
	    {{"MPI_Recv||mpi", 13}, .is_mpi = true, .is_declared_mpi = true}};
	const struct comm *comm = comm_of(self, comm_ref);
	struct message message = {role, world_rank(self, comm, peer), tag,
	                          comm, RP_MIN(bytes, INT64_MAX),     0};
	uint32_t channel[] = {role == SEND, (uint32_t)message.peer, comm_ref, tag};
	struct visit *call = mpi_call(thread), *visit;

	if (message.peer < 0)
		return verdict(self);
	visit = call ? call : enter(thread, &stand_ins[role != SEND]);
	message.number = ++*(uint64_t *)rp_table_put(self->channels, RP_KEY(channel), NULL);

	/* EZTrace never says which message an MPI_Irecv took, so later ones cannot be counted. */
	if (role == RECEIVE && self->posted && !self->completed && !visit->region->is_declared_mpi)
		message.number = 0;
	*RP_PUSH(visit->messages) = message;
	if (!call)
		leave(self, thread, thread->depth - 1, false);
	return verdict(self);
}

/* The library's callbacks have many more parameters than we need. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
#define EVENT                                                                                      \
	OTF2_LocationRef ref, OTF2_TimeStamp ticks, void *context, OTF2_AttributeList *attributes

static OTF2_CallbackCode
on_enter(EVENT, OTF2_RegionRef region_ref)
{
	static const struct rp_otf2_region undefined = {.frame = {RP_UNNAMED, 2}};
	struct importer *self = context;
	struct thread *thread = thread_at(self, ref, ticks);
	const struct rp_otf2_region *region =
	    rp_table_get(self->archive.regions, RP_KEY(region_ref));

	enter(thread, region ? region : &undefined);
	if (thread->depth >= RP_MAX_DEPTH)
		self->stopped = !rp_error("%s: a path of rank %d reaches the limit of %d frames",
		                          self->archive.anchor, self->rank, RP_MAX_DEPTH);
	return verdict(self);
}

static OTF2_CallbackCode
on_leave(EVENT, OTF2_RegionRef region_ref)
{
	struct importer *self = context;
	struct thread *thread = thread_at(self, ref, ticks);
	const struct rp_otf2_region *region =
	    rp_table_get(self->archive.regions, RP_KEY(region_ref));
	struct rp_str frame = region ? region->frame : RP_STR(RP_UNNAMED);
	size_t depth = thread->depth;

	while (depth && !rp_str_equal(thread->visits.v[depth - 1].region->frame, frame))
		depth--;
	if (depth)
		leave(self, thread, depth - 1, false);
	self->stray_leaves += !depth;
	return verdict(self);
}

static OTF2_CallbackCode
on_send(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
	return add_message(context, thread_at(context, ref, ticks), SEND, peer, comm, tag, bytes);
}

static OTF2_CallbackCode
on_isend(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t request)
{
	return on_send(ref, ticks, context, attributes, peer, comm, tag, bytes);
}

static OTF2_CallbackCode
on_recv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
	return add_message(context, thread_at(context, ref, ticks), RECEIVE, peer, comm, tag,
	                   bytes);
}

static OTF2_CallbackCode
on_irecv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t request)
{
	((struct importer *)context)->completed++;
	return add_message(context, thread_at(context, ref, ticks), COMPLETION, peer, comm, tag,
	                   bytes);
}

static OTF2_CallbackCode
on_irecv_request(EVENT, uint64_t request)
{
	((struct importer *)context)->posted++;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_collective(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm_ref, uint32_t root,
              uint64_t sent, uint64_t received)
{
	struct importer *self = context;
	struct visit *call = mpi_call(thread_at(self, ref, ticks));
	struct comm *comm = comm_of(self, comm_ref);
	int32_t world_root =
	    root == OTF2_COLLECTIVE_ROOT_SELF ? self->rank : world_rank(self, comm, root);

	comm->collectives++;
	if (!call || call->attrs.n || !comm->key[0])
		return verdict(self);
	rp_attr_add_number(&call->attrs, "bytes", RP_MIN(sent ? sent : received, INT64_MAX));
	rp_attr_add_escaped(&call->attrs, "comm", rp_str(comm->key));
	if (world_root >= 0)
		rp_attr_add_number(&call->attrs, "root", world_root);
	if (!comm->is_inter)
		rp_attr_add_number(&call->attrs, "seq", comm->collectives);
	return verdict(self);
}

static OTF2_CallbackCode
on_sample(EVENT, OTF2_CallingContextRef where, uint32_t distance, OTF2_InterruptGeneratorRef timer)
{
	((struct importer *)context)->samples++;
	return OTF2_CALLBACK_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)

/* All threads of a rank are read in order of time, since they share the count of messages. */
static bool
read_events(struct importer *self, uint64_t *count)
{
	OTF2_Reader *archive = self->archive.reader;
	OTF2_GlobalEvtReader *reader = OTF2_Reader_GetGlobalEvtReader(archive);
	OTF2_GlobalEvtReaderCallbacks *calls = OTF2_GlobalEvtReaderCallbacks_New();
	bool ok;

	OTF2_GlobalEvtReaderCallbacks_SetEnterCallback(calls, on_enter);
	OTF2_GlobalEvtReaderCallbacks_SetLeaveCallback(calls, on_leave);
	OTF2_GlobalEvtReaderCallbacks_SetMpiSendCallback(calls, on_send);
	OTF2_GlobalEvtReaderCallbacks_SetMpiIsendCallback(calls, on_isend);
	OTF2_GlobalEvtReaderCallbacks_SetMpiRecvCallback(calls, on_recv);
	OTF2_GlobalEvtReaderCallbacks_SetMpiIrecvCallback(calls, on_irecv);
	OTF2_GlobalEvtReaderCallbacks_SetMpiIrecvRequestCallback(calls, on_irecv_request);
	OTF2_GlobalEvtReaderCallbacks_SetMpiCollectiveEndCallback(calls, on_collective);
	OTF2_GlobalEvtReaderCallbacks_SetCallingContextSampleCallback(calls, on_sample);
	ok = reader && !OTF2_Reader_RegisterGlobalEvtCallbacks(archive, reader, calls, self) &&
	     !OTF2_Reader_ReadAllGlobalEvents(archive, reader, count);
	OTF2_GlobalEvtReaderCallbacks_Delete(calls);
	if (reader)
		OTF2_Reader_CloseGlobalEvtReader(archive, reader);
	return ok;
}

static enum rp_otf2_part
check_part(struct importer *self, const struct rp_otf2_location *location, const char *suffix,
           bool needed)
{
	char *path = rp_format("%s/%" PRIu64 "%s", self->archive.stem, location->ref, suffix);
	enum rp_otf2_part state = rp_otf2_check_part(&self->archive, path);

	if (state == RP_OTF2_CUT || (state == RP_OTF2_ABSENT && needed))
		rp_intake_cut_short(self->import->intake, (struct rp_place){path, 0},
		                    state == RP_OTF2_CUT
		                        ? "the file is cut short, so its thread is left out"
		                        : "the file is missing");
	free(path);
	return state;
}

/* Local definitions come first: they map references, and correct the clock. */
static bool
open_location(struct importer *self, const struct rp_otf2_location *location, bool has_definitions)
{
	OTF2_Reader *archive = self->archive.reader;
	OTF2_DefReader *definitions;
	uint64_t count;
	bool ok = true;

	if (has_definitions && (definitions = OTF2_Reader_GetDefReader(archive, location->ref))) {
		ok = !OTF2_Reader_ReadAllLocalDefinitions(archive, definitions, &count);
		OTF2_Reader_CloseDefReader(archive, definitions);
	}
	return ok && OTF2_Reader_GetEvtReader(archive, location->ref);
}

static bool
open_threads(struct importer *self, const struct rp_otf2_location *location, size_t count,
             uint64_t *claimed)
{
	int32_t numbers[2] = {0};

	for (; count > 0; count--, location++) {
		enum rp_otf2_part definitions = check_part(self, location, ".def", false);
		int32_t number = numbers[location->is_gpu]++;
		struct thread *thread;
		struct rp_id id = {0};

		if (definitions == RP_OTF2_CUT ||
		    rp_table_get(self->threads, RP_KEY(location->ref)) ||
		    check_part(self, location, ".evt", location->claimed_events > 0) !=
		        RP_OTF2_WHOLE)
			continue;
		if (!open_location(self, location, definitions == RP_OTF2_WHOLE))
			return false;
		thread = rp_table_put(self->threads, RP_KEY(location->ref), NULL);
		thread->ref = location->ref;
		rp_id_set(&id, RP_RANK, self->rank);
		rp_id_set(&id, location->is_gpu ? RP_GPUSTREAM : RP_THREAD, number);
		rp_id_format(&thread->id, &id);
		*claimed += location->claimed_events;
	}
	return true;
}

static void
end_thread(struct importer *self, struct thread *thread)
{
	self->unclosed += thread->depth;
	while (thread->depth && !self->stopped)
		leave(self, thread, thread->depth - 1, true);
	for (size_t i = 0; i < thread->visits.n; i++) {
		free(thread->visits.v[i].messages.v);
		rp_buf_free(&thread->visits.v[i].attrs);
	}
	free(thread->visits.v);
	rp_buf_free(&thread->id);
	rp_buf_free(&thread->path);
}

static void
write_proc(struct importer *self, struct rp_str host)
{
	bool timed = self->first <= self->last;
	struct rp_buf attrs = {0};
	struct rp_id id = {0};

	rp_id_set(&id, RP_RANK, self->rank);
	if ((uint32_t)self->rank < self->archive.world_size)
		rp_attr_add_number(&attrs, "size", self->archive.world_size);
	if (host.n)
		rp_attr_add(&attrs, "host", host);
	if (timed)
		rp_write_for(self->import->out, id, NULL,
		             (struct rp_fields){RP_PROC, true, true, self->first,
		                                self->last - self->first,
		                                .attrs = rp_buf_str(&attrs)});
	rp_buf_free(&attrs);
}

static void
import_rank(struct importer *self, const struct rp_otf2_location *locations, size_t count)
{
	uint64_t claimed = 0, events = 0;
	char what[64];

	self->rank = locations->rank;
	self->recent = NULL;
	self->first = INT64_MAX;
	self->last = INT64_MIN;
	self->posted = self->completed = self->archive.first_error.n = 0;
	snprintf(what, sizeof(what), "all events of rank %d", self->rank);

	/* EZTrace understates the number of events, but no tool overstates it. */
	if ((!open_threads(self, locations, count, &claimed) ||
	     (rp_table_count(self->threads) && !read_events(self, &events)) || events < claimed) &&
	    !self->stopped)
		self->stopped = !rp_otf2_fail(&self->archive, what);
	for (size_t i = 0; i < rp_table_count(self->threads); i++)
		end_thread(self, rp_table_at(self->threads, i));
	if (!self->stopped)
		write_proc(self, locations->host);
	self->unfinished_receives += self->completed ? 0 : self->posted;
	rp_table_clear(self->threads);
	rp_table_clear(self->comms);
	rp_table_clear(self->channels);
}

static bool
import_ranks(struct importer *self)
{
	struct rp_otf2 *archive = &self->archive;
	const struct rp_otf2_location *all = archive->locations.v;

	for (size_t i = 0; i < archive->locations.n; i++)
		OTF2_Reader_SelectLocation(archive->reader, all[i].ref);
	OTF2_Reader_OpenDefFiles(archive->reader);
	if (OTF2_Reader_OpenEvtFiles(archive->reader))
		return rp_otf2_fail(archive, "its events");
	for (size_t first = 0, end = 0; first < archive->locations.n && !self->stopped;
	     first = end) {
		while (end < archive->locations.n && all[end].rank == all[first].rank)
			end++;
		import_rank(self, all + first, end - first);
	}
	return !self->stopped &&
	       (self->spans ||
	        rp_error("%s: the archive has no visits to regions", archive->anchor));
}

bool
rp_import_otf2(struct rp_import *import)
{
	struct importer self = {.import = import,
	                        .threads = rp_table_create(sizeof(struct thread)),
	                        .comms = rp_table_create(sizeof(struct comm)),
	                        .channels = rp_table_create(sizeof(uint64_t))};
	bool ok = rp_otf2_open(&self.archive, import) && import_ranks(&self);

	if (ok) {
		rp_warn_of_count(import, self.unclosed,
		                 "regions never exited, which end with their thread's last event");
		rp_warn_of_count(import, self.stray_leaves,
		                 "regions exited but never entered, which are left out");
		rp_warn_of_count(import, self.samples, "samples, which are left out");
		rp_warn_of_deep_spans(import, self.too_deep);
		rp_warn_of_count(
		    import, self.unfinished_receives,
		    "receives with no recorded end, whose messages have only a sender");
	}
	rp_otf2_close(&self.archive);
	rp_table_destroy(self.threads);
	rp_table_destroy(self.comms);
	rp_table_destroy(self.channels);
	return ok;
}
#endif
