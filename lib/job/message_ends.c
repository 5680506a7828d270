/* Contacts from a span's attrs. matcher.c pairs them. */
#include <rankpipe/reader.h>

#include "base/hash.h"
#include "base/number.h"
#include "job/message_ends.h"

struct attrs {
	struct rp_str send, recv, seq, root, peer, tag, comm, bytes, open;
};

/* Who cannot leave a collective before whom has entered it, provided there is data. */
enum flow { ALL_TO_ALL, FROM_ROOT, TO_ROOT };

static const struct {
	const char *name;
	enum flow flow;
} collectives[] = {
    {"Allreduce", ALL_TO_ALL},  {"Barrier", ALL_TO_ALL},  {"Allgather", ALL_TO_ALL},
    {"Allgatherv", ALL_TO_ALL}, {"Alltoall", ALL_TO_ALL}, {"Reduce_scatter_block", ALL_TO_ALL},
    {"Bcast", FROM_ROOT},       {"Scatter", FROM_ROOT},   {"Reduce", TO_ROOT},
    {"Gather", TO_ROOT},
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
parse_message(struct rp_message_end *contact, struct rp_str text, const struct attrs *attrs)
{
	struct rp_str peer = attrs->peer, tag = attrs->tag, comm = attrs->comm,
	              bytes = attrs->bytes;

	if (!parse_count(cut(&text, ':'), &contact->number))
		return false;
	if (text.n) {
		peer = cut(&text, ':');
		tag = cut(&text, ':');
		comm = cut(&text, ':');
		bytes = text;
	}
	contact->comm = rp_hash(comm);
	return comm.n && rp_parse_index(peer, &contact->peer) &&
	       rp_parse_index(tag, &contact->tag) &&
	       (!bytes.p || parse_count(bytes, &contact->bytes));
}

static bool
add_messages(const struct rp_record *rec, const struct attrs *attrs, struct rp_message_end model,
             rp_message_ends *contacts)
{
	struct rp_str list = model.gives ? attrs->send : attrs->recv;

	do {
		struct rp_str text = cut(&list, ',');
		struct rp_message_end *contact = RP_PUSH(*contacts);

		*contact = model;
		if (!parse_message(contact, text, attrs))
			return rp_reject(
			    rec,
			    "%s=%.*s is neither N:PEER:TAG:COMM:BYTES nor a number on a "
			    "span with peer, tag and comm",
			    model.gives ? "send" : "recv", RP_FMT(rp_str_head(text, 60)));
	} while (list.n);
	return true;
}

/* The row of the path's last frame in the table of collectives, or -1. */
static int32_t
find_collective(struct rp_str path)
{
	const char *last = memrchr(path.p, ';', path.n);
	struct rp_str frame = last ? rp_str_between(last + 1, path.p + path.n) : path;
	struct rp_str name = cut(&frame, '|');

	if (!rp_str_skip(&name, "MPI_") && !rp_str_skip(&name, "PMPI_"))
		return -1;
	for (size_t i = 0; i < RP_COUNT(collectives); i++)
		if (rp_str_is(name, collectives[i].name))
			return (int32_t)i;
	return -1;
}

static bool
add_collective(const struct rp_record *rec, const struct attrs *attrs, struct rp_message_end call,
               rp_message_ends *contacts)
{
	int64_t root = -1;
	enum flow flow;

	if (!(parse_count(attrs->seq, &call.number) ||
	      rp_attr_number(rec, "seq", INT64_MAX, &call.number)) ||
	    (attrs->root.p && !rp_attr_number(rec, "root", INT32_MAX, &root)) ||
	    (attrs->bytes.p && !parse_count(attrs->bytes, &call.bytes) &&
	     !rp_attr_number(rec, "bytes", INT64_MAX, &call.bytes)))
		return false;
	if (!attrs->comm.n || (call.tag = find_collective(rec->path)) < 0 ||
	    (call.bytes == 0 && strcmp(collectives[call.tag].name, "Barrier") != 0))
		return true;
	flow = collectives[call.tag].flow;
	call.comm = rp_hash(attrs->comm);
	call.gives = flow == ALL_TO_ALL || (flow == FROM_ROOT) == (root == call.rank);
	call.takes = flow == ALL_TO_ALL || !call.gives;
	call.takes &= !attrs->open.p || rp_str_is(attrs->open, "0");
	if (flow == ALL_TO_ALL || root >= 0)
		*RP_PUSH(*contacts) = call;
	return true;
}

static bool
add_all(const struct rp_record *rec, const struct attrs *attrs, uint32_t owner,
        rp_message_ends *contacts)
{
	struct rp_message_end model = {.start = rec->time,
	                               .end = rp_end_of(rec->time, rec->value),
	                               .bytes = -1,
	                               .rank = rec->id->part[RP_RANK].logical,
	                               .peer = -1,
	                               .owner = owner},
	                      send = model, receive = model;

	send.gives = receive.takes = true;
	return (!attrs->send.p || add_messages(rec, attrs, send, contacts)) &&
	       (!attrs->recv.p || add_messages(rec, attrs, receive, contacts)) &&
	       (!attrs->seq.p || add_collective(rec, attrs, model, contacts));
}

bool
rp_message_ends_of(const struct rp_record *rec, uint32_t owner, rp_message_ends *contacts)
{
	size_t before = contacts->n;
	struct attrs attrs = {0};

	if (rec->kind != RP_SPAN || !rec->timed)
		return true;
	for (struct rp_str rest = rec->attrs; rest.n;) {
		struct rp_str value = cut(&rest, ' '), *field = field_of(&attrs, cut(&value, '='));

		if (field)
			*field = value;
	}
	if ((!attrs.send.p && !attrs.recv.p && !attrs.seq.p) || !rp_id_has_rank(rec->id) ||
	    rec->id->ranks.n || add_all(rec, &attrs, owner, contacts))
		return true;
	contacts->n = before;
	return false;
}
