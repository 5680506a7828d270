#include <dlfcn.h>

#include "base/alloc.h"
#include "probe/mpi_abi.h"

/* clang-format off */
#define OPERATIONS(X) \
	X(SUM, sum) X(MAX, max) X(MIN, min) X(PROD, prod) X(LAND, land) X(LOR, lor) X(LXOR, lxor) \
	X(BAND, band) X(BOR, bor) X(BXOR, bxor) X(MAXLOC, maxloc) X(MINLOC, minloc)
/* clang-format on */

struct rp_mpi rp_mpi;

#define NAME(UPPER, lower) #UPPER,
static const char *const op_names[] = {OPERATIONS(NAME)};
static MPI_Op ops[RP_COUNT(op_names)];

#ifdef OPEN_MPI
/* The program may hold the only copy that counts, so the default scope comes first. */
static void *
find_handle(const char *name)
{
	void *handle = dlsym(RTLD_DEFAULT, name);

	return handle ? handle : rp_next_symbol(name);
}

#define HANDLE(constant, symbol) find_handle(symbol)
#define IS_OUR_MPI (find_handle("ompi_mpi_comm_world") != NULL)
#else
#define HANDLE(constant, symbol) (constant)
#define IS_OUR_MPI (rp_next_symbol("ompi_mpi_comm_world") == NULL)
#endif

static void
find_handles(void)
{
	MPI_Op *op = ops;

	rp_mpi.world = HANDLE(MPI_COMM_WORLD, "ompi_mpi_comm_world");
	rp_mpi.self = HANDLE(MPI_COMM_SELF, "ompi_mpi_comm_self");
	rp_mpi.no_comm = HANDLE(MPI_COMM_NULL, "ompi_mpi_comm_null");
	rp_mpi.byte = HANDLE(MPI_BYTE, "ompi_mpi_byte");
	rp_mpi.no_type = HANDLE(MPI_DATATYPE_NULL, "ompi_mpi_datatype_null");
	rp_mpi.no_request = HANDLE(MPI_REQUEST_NULL, "ompi_request_null");
#define FIND_OP(UPPER, lower) *op++ = HANDLE(MPI_##UPPER, "ompi_mpi_op_" #lower);
	OPERATIONS(FIND_OP)
}

bool
rp_mpi_learn(struct rp_map *map)
{
	bool found = IS_OUR_MPI;
	int level = MPI_THREAD_SINGLE;

#define FIND(name) found = found && (*(void **)&rp_mpi.name = rp_next_symbol("PMPI_" #name));
	RP_MPI_FUNCTIONS(FIND)
	if (!found)
		return false;
	find_handles();
	rp_mpi.Comm_rank(rp_mpi.world, &map->mpi_rank);
	rp_mpi.Comm_size(rp_mpi.world, &map->mpi_size);
	rp_mpi.Comm_group(rp_mpi.world, &rp_mpi.everyone);
	rp_mpi.Query_thread(&level);
	rp_mpi.multiple = level == MPI_THREAD_MULTIPLE;
	map->multiple = rp_mpi.multiple;
	rp_mpi.traces = map->traces;
	return true;
}

const char *
rp_mpi_op_name(MPI_Op op)
{
	for (size_t i = 0; i < RP_COUNT(ops); i++)
		if (ops[i] == op)
			return op_names[i];
	return "user";
}
