/*
 * The memory that the probe shares with trace-run: a header, then objects that are only ever added.
 * A reference is an offset from the header, and 0 is none. Lists lead from newer objects to older
 * ones, so offsets fall along them. The program may die between any two instructions, so an object
 * is linked only once it is filled in.
 */
#ifndef MAPPING_LAYOUT_H
#define MAPPING_LAYOUT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RP_MAP_MAGIC "RANKPIPE-MAP 1\n"

/* The variable that gives the probe the mapping's file. */
#define RP_MAP_VARIABLE "RANKPIPE_MAPPING"

enum {
	RP_MAP_LARGEST = 1 << 30,
	RP_MAP_FIRST_SIZE = 64 << 10,
	RP_MAP_SPACES = 16,
	RP_MAP_EVENTS = 1 << 16, /* in a thread's ring */
	RP_MAP_DEEPEST = 2048,
};

typedef uint32_t rp_ref;

/* Times are in ticks of the counter that the header names. */
struct rp_map_clock {
	uint64_t origin;
	int64_t origin_ns,
	    origin_monotonic; /* the same moment since the epoch, and on a steady clock */
	uint64_t scale;       /* nanoseconds a tick, times 2^32 */
	bool cycles;          /* or else ticks are nanoseconds of the steady clock */
};

enum rp_map_type {
	RP_MAP_REGION,
	RP_MAP_FOR,
	RP_MAP_REDUCE,
	RP_MAP_SCAN,
	RP_MAP_COPY,
	RP_MAP_FENCE,
	RP_MAP_MPI,
	RP_MAP_LABEL,
	RP_MAP_ROOT
};

/* A call path of one thread. */
struct rp_map_node {
	uint64_t start; /* 0 unless it is open */
	uint64_t ticks, calls, bytes;
	uint64_t site;   /* of an MPI call: its return address */
	uint64_t offset; /* and that from the start of the module */
	rp_ref parent, older, module;
	rp_ref first_child, next_sibling; /* what was entered last time; the probe's guesses */
	uint16_t depth;
	uint8_t type;
	bool left_open;
	char name[];
};

enum { RP_MAP_NO_PEER = -1, RP_MAP_NO_TAG = -1, RP_MAP_NO_BYTES = -1 };

/* What an MPI call moved. */
struct rp_map_message {
	int64_t bytes;
	int32_t peer, tag;
};

/* A span that has ended. */
struct rp_map_event {
	uint64_t start, end;
	struct rp_map_message message;
	rp_ref node;
	uint32_t left_open;
};

/* A thread that has ended hands this on to the next new one. */
struct rp_map_thread {
	rp_ref older, root, events;
	_Atomic rp_ref nodes;
	rp_ref current;
	int32_t number;
	bool in_use;
	_Atomic uint64_t head;              /* events written */
	_Alignas(64) _Atomic uint64_t tail; /* events that trace-run has passed on */
};

/* It was live at its space's peak if born <= peak_at < died. */
struct rp_map_allocation {
	uint64_t address, bytes, born, died;
	rp_ref label, older;
	rp_ref next; /* in one of the probe's own lists */
};

struct rp_map_space {
	char name[64];
	uint64_t bytes, peak, now, peak_at; /* the last two count allocations and frees */
	_Atomic rp_ref allocations;
	rp_ref unused,
	    retired; /* lists of those that are free, and that will be at the next peak */
};

/* What the probe could not record as it happened. */
enum rp_map_mishap {
	RP_MAP_EXTRA_POP,
	RP_MAP_TOO_DEEP,
	RP_MAP_NO_ROOM,
	RP_MAP_UNWATCHED,
	RP_MAP_SECOND_MPI,
	RP_MAP_MISHAPS
};

struct rp_map {
	char magic[16];
	struct rp_map_clock clock;

	/* From trace-run. */
	int32_t rank, size, supervisor, child;
	uint32_t host_id;
	bool traces;
	char host[72];
	uint64_t last_seen; /* alive */

	/* From the probe. Programs that run one after another under a script take turns as owner.
	 */
	_Atomic int32_t owner;
	_Atomic uint32_t used, backed; /* bytes handed out, and bytes of the file */
	_Atomic rp_ref threads;
	rp_ref exe;
	int32_t mpi_size;
	uint64_t started, ended;              /* the present owner; ended is 0 until it exits */
	uint64_t earlier;                     /* ticks of earlier owners */
	uint64_t left_out, leaving_out_since; /* MPI's start-up and shut-down */
	uint64_t resident;                    /* bytes at most */
	bool finalized;
	_Atomic uint32_t mishaps[RP_MAP_MISHAPS];
	struct rp_map_space spaces[RP_MAP_SPACES];
};

#endif
