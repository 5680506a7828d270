/* Creates and grows a hash index. */
#include "base/hashindex.h"
#include "base/alloc.h"

enum { FIRST_SLOTS = 8 };

static struct rp_index
with_slots(size_t slots)
{
	return (struct rp_index){rp_alloc(slots, sizeof(struct rp_index_slot)), slots - 1, 0};
}

struct rp_index
rp_index_create(void)
{
	return with_slots(FIRST_SLOTS);
}

void
rp_index_free(struct rp_index *index)
{
	free(index->slots);
	*index = (struct rp_index){0};
}

static void
grow(struct rp_index *index)
{
	struct rp_index larger = with_slots(2 * (index->mask + 1));

	for (size_t from = 0; from <= index->mask; from++) {
		uint32_t to = index->slots[from].hash;

		if (!index->slots[from].number)
			continue;
		while (rp_index_home(&larger, to)->number)
			to++;
		*rp_index_home(&larger, to) = index->slots[from];
	}
	larger.count = index->count;
	free(index->slots);
	*index = larger;
}

void
rp_index_fill(struct rp_index *index, struct rp_index_slot *slot, uint32_t hash, size_t position)
{
	*slot = (struct rp_index_slot){hash, (uint32_t)position + 1};
	if (2 * ++index->count > index->mask)
		grow(index);
}
