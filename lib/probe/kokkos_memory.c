/*
 * Copying the live set at each new peak would take quadratic time. Instead each allocation knows
 * when it was born and died, and one that was live at the peak is kept until there is a higher one.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "probe/kokkos_memory.h"
#include "probe/spans.h"

/* The live allocations of a space, chained by address. */
struct index {
	rp_ref *chains;
	size_t size, count;
};

static struct index indices[RP_MAP_SPACES];

static struct rp_map_allocation *
allocation_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

static void
push(rp_ref *list, rp_ref ref)
{
	allocation_at(ref)->next = *list;
	*list = ref;
}

static rp_ref
pop(rp_ref *list)
{
	rp_ref ref = *list;

	*list = allocation_at(ref)->next;
	return ref;
}

static rp_ref *
chain_of(const struct index *index, uint64_t address)
{
	return &index->chains[rp_mix(address, 0) & (index->size - 1)];
}

/* If memory is short the chains merely get longer. */
static bool
make_room(struct index *index)
{
	struct index larger = {NULL, index->size ? 4 * index->size : 256, index->count};

	if (index->count < index->size || !(larger.chains = calloc(larger.size, sizeof(rp_ref))))
		return index->size > 0;
	for (size_t i = 0; i < index->size; i++)
		while (index->chains[i]) {
			rp_ref ref = pop(&index->chains[i]);

			push(chain_of(&larger, allocation_at(ref)->address), ref);
		}
	free(index->chains);
	*index = larger;
	return true;
}

/* What an earlier owner of the mapping left allocated ended with it. */
static void
bury_inherited(struct rp_map_space *space)
{
	space->now++;
	space->bytes = 0;
	for (rp_ref ref = space->allocations; ref; ref = allocation_at(ref)->older)
		if (allocation_at(ref)->died == UINT64_MAX)
			allocation_at(ref)->died = space->now;
}

/* The number of the space, or -1. */
static int
find_space(struct rp_map *map, const char *name)
{
	for (int i = 0; i < RP_MAP_SPACES; i++) {
		struct rp_map_space *space = &map->spaces[i];

		if (!space->name[0])
			memcpy(space->name, name, strnlen(name, sizeof(space->name)));
		if (strncmp(space->name, name, sizeof(space->name)) != 0)
			continue;
		if (!indices[i].size)
			bury_inherited(space);
		return make_room(&indices[i]) ? i : -1;
	}
	rp_probe_warning(RP_MAP_NO_ROOM);
	return -1;
}

static void
add(struct rp_map_space *space, struct index *index, struct rp_map_allocation allocation)
{
	bool fresh = !space->unused;
	rp_ref ref = fresh ? rp_probe_alloc(sizeof(allocation)) : pop(&space->unused);

	if (!ref)
		return;
	allocation.born = ++space->now;
	allocation.older = fresh ? space->allocations : allocation_at(ref)->older;
	*allocation_at(ref) = allocation;
	if (fresh)
		space->allocations = ref;
	push(chain_of(index, allocation.address), ref);
	index->count++;
	if ((space->bytes += allocation.bytes) <= space->peak)
		return;
	space->peak = space->bytes;
	space->peak_at = space->now;
	while (space->retired)
		push(&space->unused, pop(&space->retired));
}

void
rp_memory_allocate(const char *space, const char *label, const void *address, uint64_t bytes)
{
	rp_ref node = bytes ? rp_span_label(label) : 0;
	struct rp_map *map = rp_probe_map;
	int number;

	if (!node || !map)
		return;
	rp_probe_lock();
	if ((number = find_space(map, *space ? space : "?")) >= 0)
		add(&map->spaces[number], &indices[number],
		    (struct rp_map_allocation){(uint64_t)address, bytes, .died = UINT64_MAX,
		                               .label = node});
	rp_probe_unlock();
}

static void
remove_live(struct rp_map_space *space, struct index *index, uint64_t address)
{
	rp_ref *link = chain_of(index, address);
	struct rp_map_allocation *allocation;

	while (*link && allocation_at(*link)->address != address)
		link = &allocation_at(*link)->next;
	if (!*link)
		return;
	allocation = allocation_at(*link);
	allocation->died = ++space->now;
	space->bytes -= allocation->bytes;
	index->count--;
	push(allocation->born <= space->peak_at ? &space->retired : &space->unused, pop(link));
}

void
rp_memory_free(const char *space, const void *address)
{
	struct rp_map *map = rp_probe_map;
	int number;

	if (!map)
		return;
	rp_probe_lock();
	if ((number = find_space(map, *space ? space : "?")) >= 0)
		remove_live(&map->spaces[number], &indices[number], (uint64_t)address);
	rp_probe_unlock();
}
