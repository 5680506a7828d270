/* Parses, formats and orders ids like node=0/rank=3/thread=1. */
#include <ctype.h>

#include <rankpipe/id.h>

#include "base/alloc.h"
#include "base/number.h"

const char *const rp_part_names[RP_PARTS] = {"node",      "rank",       "core",     "thread",
                                             "gpudevice", "gpucontext", "gpustream"};

/* Removes "KIND=" from *TEXT and returns the kind, or RP_PARTS. */
static enum rp_part
take_kind(struct rp_str *text)
{
	return rp_str_skip(text, "node=")         ? RP_NODE
	       : rp_str_skip(text, "rank=")       ? RP_RANK
	       : rp_str_skip(text, "thread=")     ? RP_THREAD
	       : rp_str_skip(text, "core=")       ? RP_CORE
	       : rp_str_skip(text, "gpudevice=")  ? RP_GPUDEVICE
	       : rp_str_skip(text, "gpucontext=") ? RP_GPUCONTEXT
	       : rp_str_skip(text, "gpustream=")  ? RP_GPUSTREAM
	                                          : RP_PARTS;
}

/* Removes and returns *TEXT up to the next colon or slash. */
static struct rp_str
take_field(struct rp_str *text)
{
	struct rp_str field = {text->p, 0};

	while (field.n < text->n && field.p[field.n] != '/' && field.p[field.n] != ':')
		field.n++;
	*text = rp_str_from(*text, field.n);
	return field;
}

static const char *
parse_logical(struct rp_id *id, enum rp_part kind, struct rp_str text)
{
	int32_t *logical = &id->part[kind].logical;

	if (rp_parse_index(text, logical))
		return NULL;
	*logical = RP_UNNUMBERED;
	if (rp_str_is(text, "?"))
		return NULL;
	if (kind != RP_RANK)
		return "a logical id is ? or a number from 0 to 2147483647";
	id->ranks = text;
	*logical = rp_rankset_text_lowest(text);
	return *logical < 0 ? "a rank is a number from 0 to 2147483647, or a set like 0-16,20"
	                    : NULL;
}

static const char *
parse_physical(struct rp_id_part *part, struct rp_str text)
{
	rp_sum number;

	if (!rp_parse_sum(text, &number) || number < INT64_MIN || number > UINT64_MAX)
		return "a physical id is a decimal number of at most 64 bits";
	part->has_physical = true;
	part->negative = number < 0;
	part->physical = (uint64_t)number;
	return NULL;
}

const char *
rp_id_parse(struct rp_id *id, struct rp_str text)
{
	enum rp_part lowest = RP_NODE;

	*id = (struct rp_id){0};
	if (rp_str_is(text, "-"))
		return NULL;
	do {
		enum rp_part kind = take_kind(&text);
		const char *fault;

		if (kind == RP_PARTS || kind < lowest)
			return "its parts are KIND=NUMBER, in the order node, rank, core, thread, "
			       "gpudevice, gpucontext, gpustream";
		id->part[kind].present = true;
		if ((fault = parse_logical(id, kind, take_field(&text))))
			return fault;
		if (rp_str_skip(&text, ":") &&
		    (fault = parse_physical(&id->part[kind], take_field(&text))))
			return fault;
		lowest = kind + 1;
	} while (rp_str_skip(&text, "/"));
	return text.n ? "a part has at most one colon" : NULL;
}

static void
add_logical(struct rp_buf *out, const struct rp_id *id, enum rp_part kind)
{
	if (kind == RP_RANK && id->ranks.n)
		rp_buf_add(out, id->ranks);
	else if (id->part[kind].logical == RP_UNNUMBERED)
		rp_buf_addc(out, '?');
	else
		rp_buf_add_number(out, id->part[kind].logical);
}

static rp_sum
physical_of(const struct rp_id_part *part)
{
	return part->negative ? (rp_sum)(int64_t)part->physical : (rp_sum)part->physical;
}

void
rp_id_format(struct rp_buf *out, const struct rp_id *id)
{
	size_t start = out->n;

	for (enum rp_part kind = RP_NODE; kind < RP_PARTS; kind++) {
		if (!id->part[kind].present)
			continue;
		if (out->n > start)
			rp_buf_addc(out, '/');
		rp_buf_adds(out, rp_part_names[kind]);
		rp_buf_addc(out, '=');
		add_logical(out, id, kind);
		if (id->part[kind].has_physical) {
			rp_buf_addc(out, ':');
			rp_buf_add_number(out, physical_of(&id->part[kind]));
		}
	}
	if (out->n == start)
		rp_buf_addc(out, '-');
}

void
rp_id_describe(struct rp_buf *out, const struct rp_id *id)
{
	size_t start = out->n;

	for (enum rp_part kind = RP_NODE; kind < RP_PARTS; kind++) {
		const struct rp_id_part *part = &id->part[kind];

		if (!part->present)
			continue;
		if (out->n > start)
			rp_buf_addc(out, ' ');
		for (const char *p = rp_part_names[kind]; *p; p++)
			rp_buf_addc(out, (char)toupper(*p));
		rp_buf_adds(out, part->has_physical ? "(BOTH){" : "(SINGLE){");
		if (part->has_physical) {
			rp_buf_add_number(out, physical_of(part));
			rp_buf_adds(out, ", ");
		}
		add_logical(out, id, kind);
		rp_buf_addc(out, '}');
	}
}

void
rp_id_set(struct rp_id *id, enum rp_part part, int32_t logical)
{
	id->part[part] = (struct rp_id_part){.present = true, .logical = logical};
	if (part == RP_RANK)
		id->ranks = (struct rp_str){0};
}

void
rp_id_set_physical(struct rp_id *id, enum rp_part part, int32_t logical, uint64_t physical)
{
	rp_id_set(id, part, logical);
	id->part[part].has_physical = true;
	id->part[part].physical = physical;
}

void
rp_id_set_ranks(struct rp_id *id, const struct rp_rankset *ranks, struct rp_buf *text)
{
	rp_id_set(id, RP_RANK, ranks->v[0].first);
	if (ranks->v[0].first == ranks->v[ranks->n - 1].last)
		return;
	text->n = 0;
	rp_rankset_format(text, ranks, 0);
	id->ranks = rp_buf_str(text);
}

bool
rp_id_has_rank(const struct rp_id *id)
{
	return id->part[RP_RANK].present && id->part[RP_RANK].logical != RP_UNNUMBERED;
}

void
rp_id_add_ranks(const struct rp_id *id, struct rp_rankset *set)
{
	int32_t rank = RP_MAX(id->part[rp_id_has_rank(id) ? RP_RANK : RP_NODE].logical, 0);

	if (id->ranks.n)
		rp_rankset_add_text(set, id->ranks);
	else
		rp_rankset_add(set, rank, rank);
}

static int
compare_physical(const struct rp_id_part *a, const struct rp_id_part *b)
{
	if (a->has_physical != b->has_physical)
		return RP_COMPARE(a->has_physical, b->has_physical);
	return RP_COMPARE(physical_of(a), physical_of(b));
}

/* Absent, then by number, then the unnumbered by their physical id. */
static int
compare_identity(const struct rp_id_part *a, const struct rp_id_part *b)
{
	if (a->present != b->present)
		return RP_COMPARE(a->present, b->present);
	if (a->logical != b->logical)
		return RP_COMPARE((uint32_t)a->logical, (uint32_t)b->logical);
	return a->logical == RP_UNNUMBERED ? compare_physical(a, b) : 0;
}

static bool
is_on_gpu(const struct rp_id *id)
{
	return id->part[RP_GPUDEVICE].present || id->part[RP_GPUCONTEXT].present ||
	       id->part[RP_GPUSTREAM].present;
}

int
rp_id_compare_threads(const struct rp_id *a, const struct rp_id *b)
{
	int order = RP_COMPARE(is_on_gpu(a), is_on_gpu(b));

	for (enum rp_part kind = RP_THREAD; !order && kind < RP_PARTS; kind++)
		order = compare_identity(&a->part[kind], &b->part[kind]);
	return order;
}

static int
compare_nodes(const struct rp_id *a, const struct rp_id *b)
{
	int order = compare_identity(&a->part[RP_NODE], &b->part[RP_NODE]);

	return order ? order : compare_physical(&a->part[RP_NODE], &b->part[RP_NODE]);
}

int
rp_id_compare(const struct rp_id *a, const struct rp_id *b)
{
	int order = compare_identity(&a->part[RP_RANK], &b->part[RP_RANK]);

	if (!order && !rp_id_has_rank(a))
		order = compare_nodes(a, b);
	if (!order)
		order = rp_id_compare_threads(a, b);
	if (!order)
		order = rp_str_compare(a->ranks, b->ranks);
	if (!order)
		order = compare_nodes(a, b);
	for (enum rp_part kind = RP_RANK; !order && kind < RP_PARTS; kind++)
		if (kind != RP_CORE)
			order = compare_physical(&a->part[kind], &b->part[kind]);
	return order;
}

struct rp_id
rp_id_process(const struct rp_id *id)
{
	struct rp_id process = {.ranks = id->ranks};

	process.part[RP_RANK] = rp_id_part_identity(id->part[RP_RANK]);
	if (!rp_id_has_rank(id))
		process.part[RP_NODE] = id->part[RP_NODE];
	return process;
}

struct rp_id
rp_id_thread(const struct rp_id *id)
{
	struct rp_id thread = {0};

	for (enum rp_part kind = RP_THREAD; kind < RP_PARTS; kind++)
		thread.part[kind] = rp_id_part_identity(id->part[kind]);
	return thread;
}

struct rp_id
rp_id_identity(const struct rp_id *id)
{
	struct rp_id identity = rp_id_process(id);

	for (enum rp_part kind = RP_THREAD; kind < RP_PARTS; kind++)
		identity.part[kind] = rp_id_part_identity(id->part[kind]);
	return identity;
}
