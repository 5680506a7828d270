/* Reads the sends, receives and collectives of a span from its attrs. */
#include <rankpipe/reader.h>

#include "base/hash.h"
#include "base/number.h"
#include "job/message_ends.h"

static bool
parse_message(struct rp_message_end *end, struct rp_str text, const struct rp_attrs *attrs)
{
	struct rp_str peer = attrs->peer, tag = attrs->tag, comm = attrs->comm,
	              bytes = attrs->bytes;

	if (!rp_attrs_parse_count(rp_attrs_cut(&text, ':'), &end->number))
		return false;
	if (text.n) {
		peer = rp_attrs_cut(&text, ':');
		tag = rp_attrs_cut(&text, ':');
		comm = rp_attrs_cut(&text, ':');
		bytes = text;
	}
	end->comm = rp_hash(comm);
	return comm.n && rp_parse_index(peer, &end->peer) && rp_parse_index(tag, &end->tag) &&
	       (!bytes.p || rp_attrs_parse_count(bytes, &end->bytes));
}

static bool
add_messages(const struct rp_record *rec, const struct rp_attrs *attrs, struct rp_message_end model,
             rp_message_ends *ends)
{
	struct rp_str list = model.is_source ? attrs->send : attrs->recv;

	do {
		struct rp_str text = rp_attrs_cut(&list, ',');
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
	struct rp_str name = rp_str_cut(&frame, '|');

	return rp_str_starts(name, "MPI_") || rp_str_starts(name, "PMPI_") ? rp_mpi_call_find(name)
	                                                                   : NULL;
}

static bool
add_collective(const struct rp_record *rec, const struct rp_attrs *attrs,
               const struct rp_mpi_call *call, struct rp_message_end end, rp_message_ends *ends)
{
	int64_t root = -1;

	if (!(rp_attrs_parse_count(attrs->seq, &end.number) ||
	      rp_attr_number(rec, "seq", INT64_MAX, &end.number)) ||
	    (attrs->root.p && !rp_attr_number(rec, "root", INT32_MAX, &root)) ||
	    (attrs->bytes.p && !rp_attrs_parse_count(attrs->bytes, &end.bytes) &&
	     !rp_attr_number(rec, "bytes", INT64_MAX, &end.bytes)))
		return false;
	if (!attrs->comm.n || !call)
		return true;
	end.tag = (int32_t)(call - rp_mpi_calls);
	end.comm = rp_hash(attrs->comm);
	end.is_root = root == end.rank;
	if (call->orders && (end.bytes || !call->count) &&
	    (call->flow == RP_FLOW_ALL || root >= 0)) {
		end.is_source =
		    call->flow == RP_FLOW_ALL || (call->flow == RP_FLOW_FROM_ROOT) == end.is_root;
		end.is_sink =
		    (call->flow == RP_FLOW_ALL || !end.is_source) && !rp_attrs_are_open(attrs);
		end.orders = true;
	}
	*RP_PUSH(*ends) = end;
	return true;
}

bool
rp_message_ends_of_call(const struct rp_record *rec, const struct rp_attrs *attrs,
                        const struct rp_mpi_call *call, uint32_t owner, rp_message_ends *ends)
{
	size_t before = ends->n;
	struct rp_message_end model = {.start = rec->time,
	                               .end = rp_end_of(rec->time, rec->value),
	                               .bytes = -1,
	                               .rank = rec->id->part[RP_RANK].logical,
	                               .peer = -1,
	                               .owner = owner},
	                      send = model, receive = model;

	send.is_source = receive.is_sink = send.orders = receive.orders = true;
	if (!rp_id_has_rank(rec->id) || rec->id->ranks.n ||
	    ((!attrs->send.p || add_messages(rec, attrs, send, ends)) &&
	     (!attrs->recv.p || add_messages(rec, attrs, receive, ends)) &&
	     (!attrs->seq.p || add_collective(rec, attrs, call, model, ends))))
		return true;
	ends->n = before;
	return false;
}

bool
rp_message_ends_of(const struct rp_record *rec, uint32_t owner, rp_message_ends *ends)
{
	size_t before = ends->n;
	struct rp_attrs attrs;

	if (rec->kind != RP_SPAN || !rec->timed || !rec->attrs.n)
		return true;
	rp_attrs_decode(&attrs, rec->attrs);
	if (!attrs.send.p && !attrs.recv.p && !attrs.seq.p)
		return true;
	if (!rp_message_ends_of_call(rec, &attrs, attrs.seq.p ? find_call(rec->path) : NULL, owner,
	                             ends))
		return false;
	if (ends->n > before && !ends->v[ends->n - 1].orders)
		ends->n--;
	return true;
}
