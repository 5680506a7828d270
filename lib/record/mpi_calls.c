/* Looks up rows in the table of MPI calls. */
#include <pthread.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "record/mpi_calls.h"

enum { PREFIX = sizeof("MPI_") - 1, SLOTS = 1024 };

const struct rp_mpi_call rp_mpi_calls[] = {
#define RP_CALL(Name, lower, ...) {.name = "MPI_" #Name, .fortran = #lower, __VA_ARGS__},
#define RP_LOCAL_CALL(Name, lower) {.name = "MPI_" #Name, .fortran = #lower},
#include "record/mpi_calls.def"
};

const size_t rp_mpi_call_count = RP_COUNT(rp_mpi_calls);

_Static_assert(2 * RP_COUNT(rp_mpi_calls) < SLOTS, "the indexes stay half empty");

/* Hash indexes, since readers look up a name for each span. */
static const struct rp_mpi_call *by_name[SLOTS], *by_fortran[SLOTS];

static const struct rp_mpi_call **
slot_of(struct rp_str name, bool fortran)
{
	const struct rp_mpi_call **slots = fortran ? by_fortran : by_name;
	size_t at = rp_hash(name) % SLOTS;

	while (slots[at] &&
	       !rp_str_is(name, fortran ? slots[at]->fortran : slots[at]->name + PREFIX))
		at = (at + 1) % SLOTS;
	return &slots[at];
}

static void
build_indexes(void)
{
	for (const struct rp_mpi_call *call = rp_mpi_calls; call < rp_mpi_calls + rp_mpi_call_count;
	     call++) {
		*slot_of(rp_str(call->name + PREFIX), false) = call;
		*slot_of(rp_str(call->fortran), true) = call;
	}
}

static const struct rp_mpi_call *
find(struct rp_str name, bool fortran)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, build_indexes);
	return *slot_of(name, fortran);
}

const struct rp_mpi_call *
rp_mpi_call_find(struct rp_str name)
{
	if (!rp_str_skip(&name, "MPI_"))
		rp_str_skip(&name, "PMPI_");
	rp_str_chop(&name, "_c");
	return find(name, false);
}

const struct rp_mpi_call *
rp_mpi_call_find_fortran(struct rp_str name)
{
	return find(name, true);
}

enum rp_mpi_flow
rp_mpi_flow_of(struct rp_str name)
{
	const struct rp_mpi_call *call = rp_mpi_call_find(name);

	return call ? call->flow : RP_FLOW_ALL;
}

const char *
rp_mpi_padb_name(int64_t number)
{
	for (size_t i = 0; number >= 0 && i < rp_mpi_call_count; i++) {
		const char *name = rp_mpi_calls[i].name + PREFIX;

		if (rp_mpi_calls[i].padb - 1 == number)
			return strcmp(name, "Reduce_scatter") == 0 ? "Reduce_Scatter" : name;
	}
	return NULL;
}
