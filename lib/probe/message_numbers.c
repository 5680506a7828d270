#include "probe/message_numbers.h"
#include "base/alloc.h"

/* Some programs never use a tag twice, so a peer's tags and communicators share so many counts. */
enum { COUNTS_A_PEER = 1 << 16, FIRST_SLOTS = 64 };

struct count {
	uint64_t key, messages; /* the slot is free if there are none */
};

static struct {
	struct count *slots;
	size_t mask, used;
} tally;

static inline struct count *
slot_of(uint64_t key)
{
	size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> 32 & tally.mask;

	while (tally.slots[at].messages && tally.slots[at].key != key)
		at = (at + 1) & tally.mask;
	return &tally.slots[at];
}

static __attribute__((noinline)) void
grow(void)
{
	struct count *old = tally.slots;
	size_t size = old ? tally.mask + 1 : 0;

	tally.mask = RP_MAX(2 * size, FIRST_SLOTS) - 1;
	tally.slots = rp_alloc(tally.mask + 1, sizeof(*old));
	for (size_t i = 0; i < size; i++)
		if (old[i].messages)
			*slot_of(old[i].key) = old[i];
	free(old);
}

struct rp_map_mark
rp_number_message(enum rp_map_role role, const struct rp_map_comm *comm,
                  struct rp_map_message message)
{
	uint64_t key = ((uint64_t)message.peer * 2 + (role == RP_MAP_SENDS)) * COUNTS_A_PEER +
	               (comm->key + (uint64_t)message.tag) % COUNTS_A_PEER;
	struct count *count;
	uint64_t number;

	if (message.peer < 0)
		return rp_map_mark(RP_MAP_ON_COMM, comm->key, 0);
	rp_mpi_lock();
	if (2 * tally.used >= tally.mask)
		grow();
	count = slot_of(key);
	count->key = key;
	number = ++count->messages;
	tally.used += number == 1;
	rp_mpi_unlock();
	return rp_map_mark(role, comm->key, number);
}
