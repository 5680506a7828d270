/*
 * Decides which node each process is on. Here a process is a class of ranks that appear in the same
 * ids or, for ids without a rank, all ids that name one node.
 */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "normalize/distinct_ids.h"

#define NO_RANK INT64_MAX

struct node {
	int64_t lowest_rank;
	struct rp_id_part part;
};

struct process {
	struct rp_rankset ranks;
	struct rp_id_part label; /* the node part chosen from its ids */
	struct rp_str host;
	struct node *node;
};

/* The host of the first process that has both a label and a host. */
struct claim {
	const struct process *process;
};

/* Connects a distinct id to a process that it refers to. */
struct link {
	uint32_t spelling, process;
};

struct placement {
	struct rp_distinct_id **spellings;
	uint32_t *ranked; /* the distinct id of each set that is split into classes */
	RP_ARRAY(struct process) processes;
	RP_ARRAY(struct link) links;
	struct rp_rankset scattered; /* ranks that had several host ids */
	struct rp_buf details, key;
};

/* Host ids first, then bare numbers, then none at all. */
static int
compare_labels(const struct rp_id_part *a, const struct rp_id_part *b)
{
	if (a->present != b->present)
		return a->present ? -1 : 1;
	if (a->has_physical != b->has_physical)
		return a->has_physical ? -1 : 1;
	if (a->physical != b->physical)
		return RP_COMPARE(a->physical, b->physical);
	return RP_COMPARE((uint32_t)a->logical, (uint32_t)b->logical);
}

/* If there is a host id, the node's number is ignored. */
static struct rp_id_part
essence(struct rp_id_part label)
{
	label.logical = label.has_physical ? 0 : label.logical;
	return label;
}

/* Which id takes precedence: a proc record's, then the main thread's, then any other. */
static int
precedence(const struct rp_distinct_id *spelling)
{
	struct rp_id thread = rp_id_thread(&spelling->id), main = {0};

	if (!spelling->id.part[RP_NODE].present)
		return 0;
	rp_id_set(&main, RP_THREAD, 0);
	return spelling->has_proc ? 3 : rp_id_compare_threads(&thread, &main) == 0 ? 2 : 1;
}

static void
consider(struct process *process, int *best, const struct rp_distinct_id *spelling)
{
	const struct rp_id_part *label = &spelling->id.part[RP_NODE];
	int weight = precedence(spelling);

	if (weight > *best || (weight == *best && compare_labels(label, &process->label) < 0)) {
		process->label = *label;
		*best = weight;
	}
	if (spelling->host.n &&
	    (!process->host.n || rp_str_compare(spelling->host, process->host) < 0))
		process->host = spelling->host;
}

static void
note_if_astray(struct placement *placement, const struct process *process, const struct rp_id *id)
{
	const struct rp_id_part *label = &id->part[RP_NODE], *home = &process->label;

	if (!label->present ||
	    (label->has_physical && home->has_physical
	         ? label->physical == home->physical
	         : label->logical == home->logical || label->logical == RP_UNNUMBERED ||
	               home->logical == RP_UNNUMBERED))
		return;
	rp_rankset_add_set(&placement->scattered, &process->ranks);
	if (rp_verbosity < RP_DETAILED)
		return;
	rp_id_format(&placement->details, id);
	rp_buf_printf(&placement->details, " joins its rank on %s %" PRIu64 "\n",
	              home->has_physical ? "host id" : "node",
	              home->has_physical ? home->physical : (uint64_t)home->logical);
}

static void
add_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct placement *placement = context;
	struct process process = {0};
	int best = 0;

	rp_rankset_add_set(&process.ranks, ranks);
	for (size_t i = 0; i < count; i++) {
		uint32_t spelling = placement->ranked[members[i]];

		consider(&process, &best, placement->spellings[spelling]);
		*RP_PUSH(placement->links) =
		    (struct link){spelling, (uint32_t)placement->processes.n};
	}
	for (size_t i = 0; i < count; i++)
		note_if_astray(placement, &process,
		               &placement->spellings[placement->ranked[members[i]]]->id);
	*RP_PUSH(placement->processes) = process;
}

/* A rank set that names neither node nor host may span several nodes, so it is left unchanged. */
static void
find_ranked_processes(struct placement *placement, size_t count)
{
	struct rp_rankset *sets = rp_alloc(count, sizeof(*sets));
	const struct rp_rankset **pointers = rp_alloc(count, sizeof(struct rp_rankset *));
	size_t n = 0;

	placement->ranked = rp_alloc(count, sizeof(*placement->ranked));
	for (uint32_t i = 0; i < count; i++) {
		const struct rp_distinct_id *spelling = placement->spellings[i];

		if (!rp_id_has_rank(&spelling->id) ||
		    (spelling->id.ranks.n && !spelling->id.part[RP_NODE].present &&
		     !spelling->host.n))
			continue;
		rp_id_add_ranks(&spelling->id, &sets[n]);
		pointers[n] = rp_rankset_tidy(&sets[n]);
		placement->ranked[n++] = i;
	}
	rp_rankset_classes(pointers, n, add_class, placement);
	while (n)
		rp_rankset_free(&sets[--n]);
	free(placement->ranked);
	free(pointers);
	free(sets);
}

static void
find_rankless_processes(struct placement *placement, size_t count)
{
	struct rp_table *labels = rp_table_create(0);
	size_t first = placement->processes.n;

	for (uint32_t i = 0; i < count; i++) {
		const struct rp_distinct_id *spelling = placement->spellings[i];
		size_t index;
		int best = 0;
		bool fresh;

		if (rp_id_has_rank(&spelling->id) || !spelling->id.part[RP_NODE].present)
			continue;
		index = first + rp_table_index(rp_table_put(
		                    labels, RP_KEY(spelling->id.part[RP_NODE]), &fresh));
		if (fresh)
			*RP_PUSH(placement->processes) = (struct process){0};
		consider(&placement->processes.v[index], &best, spelling);
		*RP_PUSH(placement->links) = (struct link){i, (uint32_t)index};
	}
	rp_table_destroy(labels);
}

/* A process without a host name takes that of a process with the same label, or else host id. */
static void
infer_hosts(struct placement *placement)
{
	struct rp_table *exact = rp_table_create(sizeof(struct claim)),
	                *loose = rp_table_create(sizeof(struct claim));
	struct process *end = placement->processes.v + placement->processes.n;

	for (struct process *process = end; process-- > placement->processes.v;) {
		struct rp_id_part bare = essence(process->label);

		if (!process->host.n || !process->label.present)
			continue;
		((struct claim *)rp_table_put(exact, RP_KEY(process->label), NULL))->process =
		    process;
		((struct claim *)rp_table_put(loose, RP_KEY(bare), NULL))->process = process;
	}
	for (struct process *process = placement->processes.v; process < end; process++) {
		struct rp_id_part bare = essence(process->label);
		const struct claim *claim = rp_table_get(exact, RP_KEY(process->label));

		if (!process->host.n && (claim || (claim = rp_table_get(loose, RP_KEY(bare)))))
			process->host = claim->process->host;
	}
	rp_table_destroy(exact);
	rp_table_destroy(loose);
}

static int
compare_nodes(const void *a, const void *b)
{
	const struct node *x = a, *y = b;

	if (x->lowest_rank != y->lowest_rank)
		return RP_COMPARE(x->lowest_rank, y->lowest_rank);
	/* Nodes without ranks keep the order of their numbers, so a second run changes nothing. */
	if (x->part.logical != y->part.logical)
		return RP_COMPARE((uint32_t)x->part.logical, (uint32_t)y->part.logical);
	return compare_labels(&x->part, &y->part);
}

static void
join_node(struct placement *placement, struct rp_table *nodes, struct process *process)
{
	struct rp_id_part bare = essence(process->label);
	bool fresh;

	placement->key.n = 0;
	rp_buf_addc(&placement->key, process->host.n ? 'h' : 'l');
	rp_buf_add(&placement->key, process->host.n ? process->host : RP_KEY(bare));
	process->node = rp_table_put(nodes, rp_buf_str(&placement->key), &fresh);
	if (fresh)
		process->node->lowest_rank = process->ranks.n ? process->ranks.v[0].first : NO_RANK;
	if (compare_labels(&process->label, &process->node->part) < 0)
		process->node->part = process->label;
}

static void
number_nodes(struct placement *placement, struct rp_table *nodes)
{
	void **sorted;

	for (size_t i = 0; i < placement->processes.n; i++)
		if (placement->processes.v[i].host.n || placement->processes.v[i].label.present)
			join_node(placement, nodes, &placement->processes.v[i]);
	sorted = rp_table_sorted(nodes, compare_nodes);
	for (size_t i = 0; i < rp_table_count(nodes); i++) {
		struct node *node = sorted[i];

		node->part.present = true;
		node->part.logical = (int32_t)i;
	}
	free(sorted);
}

static const struct node *
node_of(const struct placement *placement, const struct link *link)
{
	return placement->processes.v[link->process].node;
}

static int
compare_links(const void *a, const void *b, void *context)
{
	const struct link *x = a, *y = b;
	const struct node *m = node_of(context, x), *n = node_of(context, y);

	if (x->spelling != y->spelling)
		return RP_COMPARE(x->spelling, y->spelling);
	return m && n ? RP_COMPARE(m->part.logical, n->part.logical) : 0;
}

/* Adds ID once for each node of the links from FIRST to END, with the ranks that are there. */
static void
format_shares(struct placement *placement, struct rp_id id, const struct link *first,
              const struct link *end)
{
	struct rp_rankset ranks = {0};
	struct rp_buf text = {0};
	bool parted = node_of(placement, first) != node_of(placement, end - 1);

	for (const struct link *link = first; link < end; link++) {
		const struct node *node = node_of(placement, link);

		rp_rankset_add_set(&ranks, &placement->processes.v[link->process].ranks);
		if (link + 1 < end && node_of(placement, link + 1) == node)
			continue;
		if (node)
			id.part[RP_NODE] = node->part;
		if (parted)
			rp_id_set_ranks(&id, rp_rankset_tidy(&ranks), &text);
		if (placement->key.n)
			rp_buf_addc(&placement->key, '\t');
		rp_id_format(&placement->key, &id);
		rp_rankset_clear(&ranks);
	}
	rp_rankset_free(&ranks);
	rp_buf_free(&text);
}

static void
spell_out(struct placement *placement, size_t count, struct rp_arena *arena)
{
	const struct link *links = placement->links.v;

	rp_sort(placement->links.v, placement->links.n, sizeof(struct link), compare_links,
	        placement);
	for (size_t i = 0, at = 0; i < count; i++) {
		struct rp_distinct_id *spelling = placement->spellings[i];
		size_t first = at;

		while (at < placement->links.n && links[at].spelling == i)
			at++;
		placement->key.n = 0;
		if (first == at || (spelling->id.ranks.n && !spelling->id.part[RP_NODE].present))
			rp_id_format(&placement->key, &spelling->id);
		else
			format_shares(placement, spelling->id, links + first, links + at);
		spelling->normal = rp_arena_copy(arena, rp_buf_str(&placement->key));
	}
}

static void
warn(struct placement *placement)
{
	if (!rp_rankset_tidy(&placement->scattered)->n)
		return;
	placement->key.n = 0;
	rp_rankset_phrase(&placement->key, &placement->scattered, RP_USUAL_RANGES);
	rp_warn("%s had several host ids; each rank is shown on one node (-vv lists the threads)",
	        rp_buf_cstr(&placement->key));
	for (struct rp_str rest = rp_buf_str(&placement->details); rest.n;) {
		struct rp_str line = rp_str_cut(&rest, '\n');

		rp_info(RP_DETAILED, "%.*s", RP_FMT(line));
	}
}

void
rp_place_on_nodes(struct rp_distinct_id **spellings, size_t count, struct rp_arena *arena)
{
	struct placement placement = {.spellings = spellings};
	struct rp_table *nodes = rp_table_create(sizeof(struct node));

	find_ranked_processes(&placement, count);
	find_rankless_processes(&placement, count);
	if (placement.processes.n)
		infer_hosts(&placement);
	number_nodes(&placement, nodes);
	spell_out(&placement, count, arena);
	warn(&placement);
	for (size_t i = 0; i < placement.processes.n; i++)
		rp_rankset_free(&placement.processes.v[i].ranks);
	free(placement.processes.v);
	free(placement.links.v);
	rp_rankset_free(&placement.scattered);
	rp_buf_free(&placement.details);
	rp_buf_free(&placement.key);
	rp_table_destroy(nodes);
}
