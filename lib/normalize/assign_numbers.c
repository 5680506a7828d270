/* Numbers for the parts of ids that have only a physical id. */
#include "base/hashtable.h"
#include "normalize/distinct_ids.h"

/* The parts of one kind that need different numbers: all ranks, or the threads of one process. */
struct scope {
	int64_t next; /* above every number in use */
	bool has_zero;
	uint64_t pid;
};

/* One part, as the input names it. */
struct name {
	struct scope *scope;
	const struct rp_id *id;
	enum rp_part kind;
	int32_t number;
};

struct numbering {
	enum rp_part kind;
	struct rp_table *scopes, *names;
	struct rp_buf key;
};

static struct scope *
scope_of(struct numbering *numbering, const struct rp_id *id)
{
	struct rp_id process = rp_id_process(id);

	numbering->key.n = 0;
	if (numbering->kind != RP_RANK)
		rp_id_format(&numbering->key, &process);
	return rp_table_put(numbering->scopes, rp_buf_str(&numbering->key), NULL);
}

/* A pid tells processes apart only within a node. */
static struct name *
name_of(struct numbering *numbering, const struct rp_id *id)
{
	struct scope *scope = scope_of(numbering, id);
	struct rp_id_part part = id->part[numbering->kind];
	struct name *name;
	bool fresh;

	part.logical = 0;
	rp_buf_add(&numbering->key, RP_KEY(part));
	if (numbering->kind == RP_RANK)
		rp_buf_add(&numbering->key, RP_KEY(id->part[RP_NODE]));
	name = rp_table_put(numbering->names, rp_buf_str(&numbering->key), &fresh);
	if (fresh)
		*name = (struct name){scope, id, numbering->kind, RP_UNNUMBERED};
	return name;
}

static int32_t
highest_number(const struct rp_id *id, enum rp_part kind)
{
	struct rp_rankset ranks = {0};
	int32_t highest;

	if (kind != RP_RANK || !id->ranks.n)
		return id->part[kind].logical;
	rp_id_add_ranks(id, &ranks);
	rp_rankset_tidy(&ranks);
	highest = ranks.v[ranks.n - 1].last;
	rp_rankset_free(&ranks);
	return highest;
}

static void
survey(struct numbering *numbering, const struct rp_distinct_id *spelling)
{
	const struct rp_id *id = &spelling->id;
	const struct rp_id_part *part = &id->part[numbering->kind];
	struct scope *scope = scope_of(numbering, id);

	scope->pid = RP_MAX(scope->pid, RP_MAX(spelling->pid, id->part[RP_RANK].physical));
	if (!part->present)
		return;
	if (part->logical != RP_UNNUMBERED) {
		scope->next = RP_MAX(scope->next, (int64_t)highest_number(id, numbering->kind) + 1);
		scope->has_zero |= part->logical == 0;
	}
	if (part->has_physical || part->logical == RP_UNNUMBERED) {
		struct name *name = name_of(numbering, id);

		name->number = (int32_t)RP_MIN((uint32_t)name->number, (uint32_t)part->logical);
	}
}

static bool
is_main_thread(const struct name *name)
{
	return name->kind == RP_THREAD && name->scope->pid &&
	       name->id->part[RP_THREAD].physical == name->scope->pid;
}

static int
compare_names(const void *a, const void *b)
{
	const struct name *x = a, *y = b;
	const struct rp_id_part *p = &x->id->part[x->kind], *q = &y->id->part[y->kind];

	if (x->kind == RP_RANK) {
		struct rp_id m = {.part[RP_NODE] = x->id->part[RP_NODE]},
		             n = {.part[RP_NODE] = y->id->part[RP_NODE]};
		int order = rp_id_compare(&m, &n);

		if (order)
			return order;
	}
	if (is_main_thread(x) != is_main_thread(y))
		return is_main_thread(x) ? -1 : 1;
	return p->physical != q->physical ? RP_COMPARE(p->physical, q->physical)
	                                  : RP_COMPARE(p->has_physical, q->has_physical);
}

static void
give_number(struct name *name)
{
	struct scope *scope = name->scope;

	if (name->number != RP_UNNUMBERED)
		return;
	if (is_main_thread(name) && !scope->has_zero) {
		name->number = 0;
	} else {
		/* Where the pid is known, only the thread that has it is the main one. */
		scope->next += scope->next == 0 && name->kind == RP_THREAD && scope->pid;
		name->number = (int32_t)RP_MIN(scope->next, INT32_MAX);
	}
	scope->next = RP_MAX(scope->next, (int64_t)name->number + 1);
}

static void
number_kind(struct rp_distinct_id **spellings, size_t count, enum rp_part kind)
{
	struct numbering numbering = {.kind = kind};
	size_t first = 0;
	void **names;

	while (first < count && spellings[first]->id.part[kind].logical != RP_UNNUMBERED)
		first++;
	if (first == count)
		return;
	numbering.scopes = rp_table_create(sizeof(struct scope));
	numbering.names = rp_table_create(sizeof(struct name));
	for (size_t i = 0; i < count; i++)
		survey(&numbering, spellings[i]);
	names = rp_table_sorted(numbering.names, compare_names);
	for (size_t i = 0; i < rp_table_count(numbering.names); i++)
		give_number(names[i]);
	for (size_t i = first; i < count; i++) {
		struct rp_id *id = &spellings[i]->id;

		if (id->part[kind].logical == RP_UNNUMBERED)
			id->part[kind].logical = name_of(&numbering, id)->number;
	}
	free(names);
	rp_table_destroy(numbering.names);
	rp_table_destroy(numbering.scopes);
	rp_buf_free(&numbering.key);
}

void
rp_number_parts(struct rp_distinct_id **spellings, size_t count)
{
	for (enum rp_part kind = RP_RANK; kind < RP_PARTS; kind++)
		number_kind(spellings, count, kind);
}
