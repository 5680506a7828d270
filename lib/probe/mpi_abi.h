/*
 * The MPI library's constants and functions, found at run time, so that one probe serves Open MPI,
 * the MPICH family and the standard ABI, and programs without MPI.
 */
#ifndef PROBE_MPI_ABI_H
#define PROBE_MPI_ABI_H

#include <sched.h>

#include "probe/probe.h"

/*
 * MPI's arguments are all integers and pointers, so any call can be passed on as machine words.
 * A handle is a word too; where it is an int, the word's upper half is zero.
 */
typedef intptr_t rp_word;

enum rp_mpi_family { RP_MPI_UNKNOWN, RP_OPEN_MPI, RP_MPICH, RP_STANDARD_ABI };

enum { RP_MPI_OPERATIONS = 12, RP_MPI_NAME_SIZE = 256 };

/* Room for an MPI_Status of any family. */
struct rp_status_room {
	_Alignas(8) int fields[8];
};

struct rp_mpi_constants {
	enum rp_mpi_family family;
	uint8_t handle_size, status_size;
	uint8_t source_at; /* in a status, in ints; the tag follows */
	int any_source, any_tag, proc_null;
	int thread_multiple, lock_exclusive, truncated;
	rp_word handle_mask, in_place, status_ignore;
	rp_word world, self, no_comm, no_group, no_type, no_request, byte, packed;
	rp_word complete_request; /* what Open MPI gives for all that is complete at once */
	rp_word operations[RP_MPI_OPERATIONS];
};

typedef int rp_attribute_copier(rp_word comm, int key, void *state, void *in, void *out, int *flag);
typedef int rp_attribute_deleter(rp_word comm, int key, void *value, void *state);

/* Only --strict uses those that communicate. */
/* clang-format off */
#define RP_MPI_FUNCTIONS(X) \
	X(Initialized, (int *)) \
	X(Finalized, (int *)) \
	X(Query_thread, (int *)) \
	X(Error_class, (int, int *)) \
	X(Error_string, (int, char *, int *)) \
	X(Comm_size, (rp_word, int *)) \
	X(Comm_rank, (rp_word, int *)) \
	X(Comm_test_inter, (rp_word, int *)) \
	X(Comm_create_keyval, (rp_attribute_copier *, rp_attribute_deleter *, int *, void *)) \
	X(Comm_free_keyval, (int *)) \
	X(Comm_set_attr, (rp_word, int, void *)) \
	X(Comm_group, (rp_word, rp_word *)) \
	X(Comm_remote_group, (rp_word, rp_word *)) \
	X(Group_size, (rp_word, int *)) \
	X(Group_rank, (rp_word, int *)) \
	X(Group_translate_ranks, (rp_word, int, const int *, rp_word, int *)) \
	X(Group_free, (void *)) \
	X(Get_elements_x, (const void *, rp_word, int64_t *)) \
	X(Test_cancelled, (const void *, int *)) \
	X(Type_size_x, (rp_word, int64_t *)) \
	X(Type_get_name, (rp_word, char *, int *)) \
	X(Type_get_envelope, (rp_word, int *, int *, int *, int *)) \
	X(Type_get_contents, (rp_word, int, int, int, int *, rp_word *, void *)) \
	X(Type_free, (void *)) \
	X(Barrier, (rp_word)) \
	X(Ibarrier, (rp_word, void *)) \
	X(Issend, (rp_word, int, rp_word, int, int, rp_word, void *)) \
	X(Recv, (rp_word, int, rp_word, int, int, rp_word, rp_word)) \
	X(Wait, (void *, rp_word)) \
	X(Test, (void *, int *, rp_word)) \
	X(Comm_split, (rp_word, int, int, void *)) \
	X(Comm_free, (void *))

/* These are NULL before MPI 4. */
#define RP_MPI_4_FUNCTIONS(X) \
	X(Group_from_session_pset, (rp_word, const char *, rp_word *)) \
	X(Type_get_envelope_c, (rp_word, int64_t *, int64_t *, int64_t *, int64_t *, int *)) \
	X(Type_get_contents_c, (rp_word, int64_t, int64_t, int64_t, int64_t, int *, rp_word *, \
	                        int64_t *, void *))
/* clang-format on */

extern struct rp_mpi {
	bool running;   /* MPI is started, and its calls are followed */
	bool has_world; /* it was started by MPI_Init, and not only by a session */
	bool multiple;  /* threads may be in MPI together */
	bool numbers;   /* messages are numbered */
	bool strict, sync_sends;
	rp_word everyone; /* the group of all ranks */
	struct rp_mpi_constants abi;
#define MEMBER(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
	RP_MPI_FUNCTIONS(MEMBER)
	RP_MPI_4_FUNCTIONS(MEMBER)
#undef MEMBER
	_Alignas(64) atomic_bool locked;
} rp_mpi;

/*
 * Fills in the constants and functions, once an MPI library is loaded. It need not be started.
 * Returns whether its family is known.
 */
bool rp_mpi_learn(void);

/* "SUM", "MAX", ..., or "user"; eight bytes can be read there. */
const char *rp_mpi_op_name(rp_word op);

/* The handle in an argument, whose upper half may be anything if handles are ints. */
static inline rp_word
rp_handle(rp_word argument)
{
	return argument & rp_mpi.abi.handle_mask;
}

static inline rp_word
rp_handle_at(const void *array, ptrdiff_t index)
{
	return rp_mpi.abi.handle_size == sizeof(uint32_t)
	           ? (rp_word)((const uint32_t *)array)[index]
	           : ((const rp_word *)array)[index];
}

/*
 * Whether HANDLE can be an object of the kind whose null handle is NULL_HANDLE. Asking MPI about
 * one that is not would raise an error that the program's own call is to raise.
 */
static inline bool
rp_handle_is_valid(rp_word handle, rp_word null_handle)
{
	enum { MPICH_KIND = 0x3c000000, MPICH_STORAGE_SHIFT = 30 };

	if (rp_mpi.abi.family == RP_MPICH)
		return (handle & MPICH_KIND) == null_handle && handle >> MPICH_STORAGE_SHIFT;
	return handle && handle != null_handle;
}

/* Whether HANDLE is one of those that MPI gives out for all that is complete at once. */
static inline bool
rp_request_is_complete(rp_word handle)
{
	enum { MPICH_BUILT_IN = 0x6c000000, INDEX_BITS = 8 };

	return handle == rp_mpi.abi.complete_request ||
	       (handle >> INDEX_BITS == MPICH_BUILT_IN >> INDEX_BITS &&
	        rp_mpi.abi.family != RP_OPEN_MPI);
}

static inline int32_t
rp_mpi_tag(int tag)
{
	return tag == rp_mpi.abi.any_tag ? RP_MAP_ANY : tag < 0 ? RP_MAP_NO_TAG : tag;
}

/* For short stretches, and never during a call that waits. Needed only if threads share MPI. */
static inline void
rp_spin_lock(atomic_bool *locked)
{
	enum { SPINS = 200 };

	while (rp_mpi.multiple && atomic_exchange_explicit(locked, true, memory_order_acquire))
		for (int i = 0; atomic_load_explicit(locked, memory_order_relaxed); i++)
			if (i > SPINS)
				sched_yield();
}

static inline void
rp_spin_unlock(atomic_bool *locked)
{
	atomic_store_explicit(locked, false, memory_order_release);
}

/* Guards the tables of communicators, requests and types. */
static inline void
rp_mpi_lock(void)
{
	rp_spin_lock(&rp_mpi.locked);
}

static inline void
rp_mpi_unlock(void)
{
	rp_spin_unlock(&rp_mpi.locked);
}

#endif
