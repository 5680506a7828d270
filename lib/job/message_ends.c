/* Reads the sends, receives and collectives of a span from its attrs. */
#include <rankpipe/reader.h>

#include "base/hash.h"
#include "base/number.h"
#include "job/message_ends.h"
#include "record/mpi_calls.h"

struct attrs {
	struct rp_str send, recv, seq, root, peer, tag, comm, bytes, open;
};

static inline struct rp_str *
field_of(struct attrs *attrs, struct rp_str key)
{
	return rp_str_is(key, "bytes")  ? &attrs->bytes
	       : rp_str_is(key, "comm") ? &attrs->comm
	       : rp_str_is(key, "peer") ? &attrs->peer
	       : rp_str_is(key, "tag")  ? &attrs->tag
	       : rp_str_is(key, "send") ? &attrs->send
	       : rp_str_is(key, "recv") ? &attrs->recv
	       : rp_str_is(key, "seq")  ? &attrs->seq
	       : rp_str_is(key, "root") ? &attrs->root
	       : rp_str_is(key, "open") ? &attrs->open
	                                : NULL;
}

/* Like rp_str_cut, which is slower on a few bytes. */
static inline struct rp_str
cut(struct rp_str *text, char separator)
{
	struct rp_str head = {text->p, 0};

	while (head.n < text->n && text->p[head.n] != separator)
		head.n++;
	*text = rp_str_from(*text, head.n + (head.n < text->n));
	return head;
}

static bool
parse_count(struct rp_str text, int64_t *count)
{
	int32_t small;

	if (!rp_parse_index(text, &small))
		return rp_parse_int64(text, count) && *count >= 0;
	*count = small;
	return true;
}

static bool
parse_message(struct rp_message_end *end, struct rp_str text, const struct attrs *attrs)
{
	struct rp_str peer = attrs->peer, tag = attrs->tag, comm = attrs->comm,
	              bytes = attrs->bytes;

	if (!parse_count(cut(&text, ':'), &end->number))
		return false;
	if (text.n) {
		peer = cut(&text, ':');
		tag = cut(&text, ':');
		comm = cut(&text, ':');
		bytes = text;
	}
	end->comm = rp_hash(comm);
	return comm.n && rp_parse_index(peer, &end->peer) && rp_parse_index(tag, &end->tag) &&
	       (!bytes.p || parse_count(bytes, &end->bytes));
}

static bool
add_messages(const struct rp_record *rec, const struct attrs *attrs, struct rp_message_end model,
             rp_message_ends *ends)
{
	struct rp_str list = model.is_source ? attrs->send : attrs->recv;

	do {
		struct rp_str text = cut(&list, ',');
		struct rp_message_end *end = RP_PUSH(*ends);

		*end = model;
		if (!parse_message(end, text, attrs))
			return rp_reject(
			    rec,
			    "%s=%.*s is neither N:PEER:TAG:COMM:BYTES nor a number on a "
			    "span with peer, tag and comm",
			    model.is_source ? "send" : "recv", RP_FMT(rp_str_head(text, 60)));
	} while (list.n);
	return true;
}

/* The call that the last frame of PATH names, or NULL. */
static const struct rp_mpi_call *
find_call(struct rp_str path)
{
	const char *last = memrchr(path.p, ';', path.n);
	struct rp_str frame = last ? rp_str_between(last + 1, path.p + path.n) : path;
	struct rp_str name = cut(&frame, '|');

	return rp_str_starts(name, "MPI_") || rp_str_starts(name, "PMPI_") ? rp_mpi_call_find(name)
	                                                                   : NULL;
}

static bool
add_collective(const struct rp_record *rec, const struct attrs *attrs, struct rp_message_end call,
               rp_message_ends *ends)
{
	int64_t root = -1;
	const struct rp_mpi_call *known;

	if (!(parse_count(attrs->seq, &call.number) ||
	      rp_attr_number(rec, "seq", INT64_MAX, &call.number)) ||
	    (attrs->root.p && !rp_attr_number(rec, "root", INT32_MAX, &root)) ||
	    (attrs->bytes.p && !parse_count(attrs->bytes, &call.bytes) &&
	     !rp_attr_number(rec, "bytes", INT64_MAX, &call.bytes)))
		return false;
	if (!attrs->comm.n || !(known = find_call(rec->path)) || !known->orders ||
	    (call.bytes == 0 && known->count))
		return true;
	call.tag = (int32_t)(known - rp_mpi_calls);
	call.comm = rp_hash(attrs->comm);
	call.is_source =
	    known->flow == RP_FLOW_ALL || (known->flow == RP_FLOW_FROM_ROOT) == (root == call.rank);
	call.is_sink = known->flow == RP_FLOW_ALL || !call.is_source;
	call.is_sink &= !attrs->open.p || rp_str_is(attrs->open, "0");
	if (known->flow == RP_FLOW_ALL || root >= 0)
		*RP_PUSH(*ends) = call;
	return true;
}

static bool
add_all(const struct rp_record *rec, const struct attrs *attrs, uint32_t owner,
        rp_message_ends *ends)
{
	struct rp_message_end model = {.start = rec->time,
	                               .end = rp_end_of(rec->time, rec->value),
	                               .bytes = -1,
	                               .rank = rec->id->part[RP_RANK].logical,
	                               .peer = -1,
	                               .owner = owner},
	                      send = model, receive = model;

	send.is_source = receive.is_sink = true;
	return (!attrs->send.p || add_messages(rec, attrs, send, ends)) &&
	       (!attrs->recv.p || add_messages(rec, attrs, receive, ends)) &&
	       (!attrs->seq.p || add_collective(rec, attrs, model, ends));
}

bool
rp_message_ends_of(const struct rp_record *rec, uint32_t owner, rp_message_ends *ends)
{
	size_t before = ends->n;
	struct attrs attrs = {0};

	if (rec->kind != RP_SPAN || !rec->timed)
		return true;
	for (struct rp_str rest = rec->attrs; rest.n;) {
		struct rp_str value = cut(&rest, ' '), *field = field_of(&attrs, cut(&value, '='));

		if (field)
			*field = value;
	}
	if ((!attrs.send.p && !attrs.recv.p && !attrs.seq.p) || !rp_id_has_rank(rec->id) ||
	    rec->id->ranks.n || add_all(rec, &attrs, owner, ends))
		return true;
	ends->n = before;
	return false;
}
