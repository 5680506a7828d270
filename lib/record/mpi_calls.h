/* What is known about each MPI call. The table itself is mpi_calls.def. */
#ifndef RECORD_MPI_CALLS_H
#define RECORD_MPI_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#include <rankpipe/str.h>

/* Only calls with the first role are frames of a profile. */
enum rp_role { RP_MOVES, RP_STARTS_MPI, RP_ENDS_MPI, RP_NAMES, RP_UNTIMED };

/* What has members and collective calls of its own. A request is a persistent collective. */
enum rp_mpi_object { RP_OBJECT_COMM, RP_OBJECT_WINDOW, RP_OBJECT_FILE, RP_OBJECT_REQUEST };

/* What a call does to the operations that a rank has under way. */
enum rp_mpi_effect {
	RP_ACTS_UNSEEN,
	RP_SENDS,
	RP_BUFFERS,
	RP_RECEIVES, /* or, without a count, probes */
	RP_EXCHANGES,
	RP_JOINS, /* a collective call on a communicator, window or file */
	RP_STARTS,
	RP_WAITS,
	RP_PEEKS, /* tests requests without completing them */
	RP_FREES,
	RP_CANCELS,
	RP_EMPTIES_BUFFER,
	RP_JOINS_GROUP, /* collective among the members of the communicator that it makes */
	RP_BEGINS_EXPOSURE,
	RP_ENDS_EXPOSURE,
	RP_BEGINS_ACCESS,
	RP_ENDS_ACCESS,
	RP_LOCKS,
	RP_UNLOCKS,
	RP_FLUSHES,
	RP_ACCESSES,
	RP_MPI_EFFECTS
};

/* How a count relates to the ranks of the communicator. */
enum rp_count_rule { RP_ONCE, RP_TO_EACH, RP_BY_ARRAY, RP_BY_ARRAY_OF_TYPES, RP_OWN_ENTRY };

/* Whom a member of a collective needs before it can leave. */
enum rp_mpi_flow {
	RP_FLOW_ALL,       /* every other member */
	RP_FLOW_FROM_ROOT, /* the root */
	RP_FLOW_TO_ROOT,   /* the root needs all others */
	RP_FLOW_PARTIAL    /* some of the others: scans and neighbourhood collectives */
};

struct rp_mpi_call {
	const char *name;    /* "MPI_Bcast" */
	const char *fortran; /* "bcast" */
	uint8_t flow;
	bool orders;  /* if it moves data, nobody leaves before those it needs have entered */
	bool polls;   /* how often a program calls it depends on timing */
	uint8_t padb; /* one more than its number among padb's collectives, or 0 */

	uint8_t role, act, spread;
	uint8_t makes; /* the kind of object at MADE */

	/* The positions of arguments, from 1; 0 is none. A datatype follows its count. */
	uint8_t count;
	uint8_t type_gap; /* how many arguments lie between an array of counts and its type */
	uint8_t single;   /* the type of a call that moves one element */
	uint8_t buffer, in_place; /* the count that holds instead if that buffer is MPI_IN_PLACE */
	uint8_t peer, tag, root, comm, window, file, group, session;
	uint8_t label;    /* a file's name or a string tag */
	uint8_t leader;   /* the peer communicator, the remote leader and the tag follow */
	uint8_t status;   /* tells what was received */
	uint8_t statuses; /* the same for requests, or for a call whose own bytes are others */
	uint8_t request;  /* of a call on several requests it is 2, and the first says how many */
	uint8_t source;   /* of an exchange; its tag follows */
	uint8_t op, made;
	uint8_t flag;  /* of a poll: not 0 if it found something */
	uint8_t index; /* of the completed request; if it is 4, the third says how many */

	bool synchronous, ready, persistent, partitioned;
	bool frees;        /* its communicator, window or file, which is passed by address */
	bool same_members; /* what it makes has the members of its communicator */
	bool two_parents;  /* the two groups of what it makes call it on different communicators */
	bool same_size;    /* on an intracommunicator, all members must give it equal bytes */
	bool same_type;    /* and data of the same basic types */
	bool local;        /* the spread is over the caller's own group of an intercommunicator */
};

/* The index of each row, as in RP_ROW_Bcast. */
enum rp_mpi_row {
#define RP_CALL(Name, ...) RP_ROW_##Name,
#define RP_LOCAL_CALL(Name, lower) RP_ROW_##Name,
#include "record/mpi_calls.def"
	RP_MPI_ROWS
};

extern const struct rp_mpi_call rp_mpi_calls[];
extern const size_t rp_mpi_call_count;

/* The row for "Bcast", "MPI_Bcast", "PMPI_Bcast" or "MPI_Bcast_c"; or NULL. Thread-safe. */
const struct rp_mpi_call *rp_mpi_call_find(struct rp_str name);

/* The row for a Fortran name in lower case, without prefix or suffix: "bcast"; or NULL. */
const struct rp_mpi_call *rp_mpi_call_find_fortran(struct rp_str name);

/* Whether CALL, which may be NULL, belongs to MPI-IO. */
static inline bool
rp_mpi_call_is_io(const struct rp_mpi_call *call)
{
	return call && rp_str_starts(rp_str(call->name), "MPI_File_");
}

/* The flow of the collective NAME. One that is not in the table needs all its members. */
enum rp_mpi_flow rp_mpi_flow_of(struct rp_str name);

/* The collective with this number in padb's output, spelt as padb does: "Bcast"; or NULL. */
const char *rp_mpi_padb_name(int64_t number);

#endif
