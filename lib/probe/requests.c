#include "probe/requests.h"
#include "base/hash.h"

enum { CHAINS = 1 << 14 };

static rp_ref chains[CHAINS], unused;

static struct rp_map_op *
op_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

static rp_ref *
chain_of(uint64_t request)
{
	return &chains[rp_mix(request, 0) % CHAINS];
}

static rp_ref
make_op(void)
{
	struct rp_map *map = rp_probe_at(0);
	rp_ref ref;

	if (!rp_mpi.multiple)
		pthread_mutex_lock(&rp_probe_lock);
	if ((ref = rp_probe_alloc(sizeof(struct rp_map_op)))) {
		op_at(ref)->older = map->ops;
		map->ops = ref;
	}
	if (!rp_mpi.multiple)
		pthread_mutex_unlock(&rp_probe_lock);
	return ref;
}

void
rp_request_add(MPI_Request request, const struct rp_map_op *op)
{
	rp_ref *chain = chain_of((uint64_t)request), ref = unused ? unused : make_op();
	struct rp_map_op copy = *op;

	if (!ref)
		return;
	unused = op_at(ref)->next;
	copy.older = op_at(ref)->older;
	copy.next = *chain;
	copy.request = (uint64_t)request;
	*op_at(ref) = copy;
	*chain = ref;
}

struct rp_map_op *
rp_request_find(MPI_Request request)
{
	rp_ref ref = *chain_of((uint64_t)request);

	while (ref && op_at(ref)->request != (uint64_t)request)
		ref = op_at(ref)->next;
	return ref ? op_at(ref) : NULL;
}

void
rp_request_remove(struct rp_map_op *op)
{
	rp_ref *link = chain_of(op->request), ref = rp_probe_ref(op);

	while (*link && *link != ref)
		link = &op_at(*link)->next;
	if (!*link)
		return;
	*link = op->next;
	op->active = false;
	op->next = unused;
	unused = ref;
}
