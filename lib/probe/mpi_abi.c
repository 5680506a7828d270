/* The values of MPI's constants in each family, and which family a library belongs to. */
#include <dlfcn.h>

#include "probe/mpi_abi.h"

struct rp_mpi rp_mpi;

static const struct {
	char name[8];
	const char *open_mpi;
	uint32_t mpich, standard;
} operations[RP_MPI_OPERATIONS + 1] = {
    {"SUM", "ompi_mpi_op_sum", 0x58000003, 0x21},
    {"MAX", "ompi_mpi_op_max", 0x58000001, 0x23},
    {"MIN", "ompi_mpi_op_min", 0x58000002, 0x22},
    {"PROD", "ompi_mpi_op_prod", 0x58000004, 0x24},
    {"LAND", "ompi_mpi_op_land", 0x58000005, 0x30},
    {"LOR", "ompi_mpi_op_lor", 0x58000007, 0x31},
    {"LXOR", "ompi_mpi_op_lxor", 0x58000009, 0x32},
    {"BAND", "ompi_mpi_op_band", 0x58000006, 0x28},
    {"BOR", "ompi_mpi_op_bor", 0x58000008, 0x29},
    {"BXOR", "ompi_mpi_op_bxor", 0x5800000a, 0x2a},
    {"MAXLOC", "ompi_mpi_op_maxloc", 0x5800000c, 0x39},
    {"MINLOC", "ompi_mpi_op_minloc", 0x5800000b, 0x38},
    {"user", NULL, 0, 0},
};

static const struct rp_mpi_constants open_mpi = {
    .family = RP_OPEN_MPI,
    .handle_size = sizeof(void *),
    .handle_mask = -1,
    .status_size = 24,
    .any_source = -1,
    .any_tag = -1,
    .proc_null = -2,
    .thread_multiple = 3,
    .lock_exclusive = 1,
    .truncated = 15,
    .in_place = 1,
};

static const struct rp_mpi_constants mpich = {
    .family = RP_MPICH,
    .handle_size = sizeof(uint32_t),
    .handle_mask = UINT32_MAX,
    .status_size = 20,
    .source_at = 2,
    .any_source = -2,
    .any_tag = -1,
    .proc_null = -1,
    .thread_multiple = 3,
    .lock_exclusive = 234,
    .truncated = 14,
    .in_place = -1,
    .status_ignore = 1,
    .world = 0x44000000,
    .self = 0x44000001,
    .no_comm = 0x04000000,
    .no_group = 0x08000000,
    .no_type = 0x0c000000,
    .no_request = 0x2c000000,
    .byte = 0x4c00010d,
    .packed = 0x4c00010f,
};

static const struct rp_mpi_constants standard = {
    .family = RP_STANDARD_ABI,
    .handle_size = sizeof(void *),
    .handle_mask = -1,
    .status_size = 32,
    .any_source = -1,
    .any_tag = -2,
    .proc_null = -3,
    .thread_multiple = 4096,
    .lock_exclusive = 301,
    .truncated = 15,
    .in_place = 1,
    .world = 0x101,
    .self = 0x102,
    .no_comm = 0x100,
    .no_group = 0x108,
    .no_type = 0x200,
    .no_request = 0x180,
    .byte = 0x247,
    .packed = 0x207,
};

/* Open MPI's handles are addresses. The program may hold the copy that counts, so it comes first.
 */
static rp_word
address_of(void *library, const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	return (rp_word)(address ? address : dlsym(library, name));
}

static void
find_open_mpi_handles(struct rp_mpi_constants *abi, void *library)
{
	abi->world = address_of(library, "ompi_mpi_comm_world");
	abi->self = address_of(library, "ompi_mpi_comm_self");
	abi->no_comm = address_of(library, "ompi_mpi_comm_null");
	abi->no_group = address_of(library, "ompi_mpi_group_null");
	abi->no_type = address_of(library, "ompi_mpi_datatype_null");
	abi->no_request = address_of(library, "ompi_request_null");
	abi->complete_request = address_of(library, "ompi_request_empty");
	abi->byte = address_of(library, "ompi_mpi_byte");
	abi->packed = address_of(library, "ompi_mpi_packed");
}

/* MPI_DUP_FN is MPIR_Dup_fn in each library with MPICH's ABI. */
static const struct rp_mpi_constants *
family_of(void *library)
{
	int (*abi_version)(int *, int *), major = -1, minor = -1;

	*(void **)&abi_version = dlsym(library, "PMPI_Abi_get_version");
	if (abi_version && abi_version(&major, &minor) == 0 && major >= 0)
		return major == 1 ? &standard : NULL;
	if (dlsym(library, "ompi_mpi_comm_world"))
		return &open_mpi;
	return dlsym(library, "MPIR_Dup_fn") ? &mpich : NULL;
}

static bool
find_functions(void *library)
{
	bool found = true;

#define FIND(name, parameters) found &= !!(*(void **)&rp_mpi.name = dlsym(library, "PMPI_" #name));
#define TRY(name, parameters) *(void **)&rp_mpi.name = dlsym(library, "PMPI_" #name);
	RP_MPI_FUNCTIONS(FIND)
	RP_MPI_4_FUNCTIONS(TRY)
	return found;
}

static void
learn_from(void *library)
{
	const struct rp_mpi_constants *family = family_of(library);
	struct rp_mpi_constants abi;

	if (!family || !find_functions(library))
		return;
	abi = *family;
	if (family == &open_mpi)
		find_open_mpi_handles(&abi, library);
	for (int i = 0; i < RP_MPI_OPERATIONS; i++)
		abi.operations[i] = family == &open_mpi
		                        ? address_of(library, operations[i].open_mpi)
		                    : family == &mpich ? operations[i].mpich
		                                       : operations[i].standard;
	rp_mpi.abi = abi;
}

/* Only the library that the program calls is asked: it may translate for another of any family. */
bool
rp_mpi_learn(void)
{
	static atomic_bool tried;
	void *function = tried ? NULL : rp_next_symbol("PMPI_Comm_rank"), *library;
	Dl_info info;

	if (function && dladdr(function, &info) &&
	    (library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD))) {
		learn_from(library);
		dlerror(); /* The program is not to find our failed look-ups. */
		tried = true;
	}
	return rp_mpi.abi.family != RP_MPI_UNKNOWN;
}

const char *
rp_mpi_op_name(rp_word op)
{
	int i = 0;

	while (i < RP_MPI_OPERATIONS && rp_mpi.abi.operations[i] != op)
		i++;
	return operations[i].name;
}
