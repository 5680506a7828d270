/*
 * The memory that the probe shares with trace-run: a header, then objects that are only ever added.
 * A reference is an offset from the header, and 0 is none. Lists lead from newer objects to older
 * ones, so offsets fall along them. The program may die between any two instructions, so an object
 * is linked only once it is filled in.
 *
 * Files of release 0.1 must stay readable, so fields keep their places and objects grow at their
 * ends. What is marked "since 0.2" must not be read from such a file, except in the header, where
 * it reads as zero. What is marked "private" is of use only to the probe.
 */
#ifndef SHM_LAYOUT_H
#define SHM_LAYOUT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "record/message_counts.h"

#define RP_MAP_MAGIC "RANKPIPE-MAP 2\n"
#define RP_MAP_MAGIC_0_1 "RANKPIPE-MAP 1\n"

/* The variable that gives the probe the mapping's file. */
#define RP_MAP_VARIABLE "RANKPIPE_MAPPING"

/* The program's path, from librankpipe-autorun.so to trace-run, where argv[0] may not lead to it.
 */
#define RP_PROGRAM_VARIABLE "RANKPIPE_PROGRAM"

enum {
	RP_MAP_LARGEST = 1 << 30,
	RP_MAP_FIRST_SIZE = 64 << 10,
	RP_MAP_SPACES = 16,
	RP_MAP_EVENTS = 1 << 16, /* in a thread's ring, at most */
	RP_MAP_DEEPEST = 2048,
	RP_MAP_PAST = 64,    /* collectives that a communicator remembers */
	RP_MAP_KINDS = 56,   /* of collectives that are counted for one communicator */
	RP_MAP_PEERS = 4096, /* that a thread counts messages for */
	RP_MAP_PEER_CHAINS = 256,
	RP_MAP_SIZE_CLASSES = 64,
	RP_MAP_OWN_OPS = 4,
	RP_MAP_SENT = 8,
	RP_MAP_LINES = 40,
	RP_MAP_RECENT = 4096, /* changes of a thread's current node that the sampler can look up */
};

typedef uint32_t rp_ref;

/* No bool, since the program may have overwritten it with any byte. */
typedef uint8_t rp_flag;

/* Times are in ticks of the counter that the header names. */
struct rp_map_clock {
	uint64_t origin;
	int64_t origin_ns,
	    origin_monotonic; /* the same moment since the epoch, and on a steady clock */
	uint64_t scale;       /* nanoseconds a tick, times 2^32 */
	rp_flag cycles;       /* or else ticks are nanoseconds of the steady clock */
};

/* From its first tick on, a traced run's times follow this line. */
struct rp_map_line {
	uint64_t tick, scale;
	int64_t ns; /* since the origin */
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

/* A return address, under those of its callers. Address 0 stands for callers that are not known. */
struct rp_map_frame {
	uint64_t address;
	uint32_t offset; /* from the start of the module */
	rp_ref module, caller;
	rp_ref first_callee, next; /* only for the probe */
	_Atomic uint32_t named;    /* from trace-run: the rp_map_sampled with this path's names */
};

struct rp_map_change {
	uint64_t tick;
	rp_ref node;
};

struct rp_map_recent {
	_Atomic uint64_t count;
	struct rp_map_change changes[RP_MAP_RECENT];
};

/* A frame in a tree of samples. Its root says under which measured node they were taken. */
struct rp_map_sampled {
	uint64_t ns;     /* of wall time, that ended here */
	uint32_t parent; /* an index below its own, or 0 for a root */
	union {
		struct {
			uint32_t samples, text; /* the second counts from rp_map_samples */
		};
		struct {
			int32_t thread; /* negative for the tree of the probe's named frames */
			rp_ref node;    /* or 0 outside all */
		};
	};
};

/* Written by trace-run. Frames, from index 1, grow up towards their texts, which grow down. */
struct rp_map_samples {
	uint32_t size, rate;
	_Atomic uint32_t count;
	struct rp_map_sampled frames[];
};

/* A call path of one thread. */
struct rp_map_node {
	uint64_t start; /* 0 unless it is open */
	uint64_t ticks, calls, bytes;
	uint64_t site;   /* private: an MPI call's return address, mixed with its row */
	uint32_t offset; /* of that return address from the start of the module */
	rp_ref callers;  /* the innermost rp_map_frame that led to it, if call paths are kept */
	uint64_t sent;   /* since 0.2: bytes of the messages that it started */
	rp_ref parent, older, module;
	rp_ref first_child, next_sibling; /* what was entered last time; the probe's guesses */
	uint16_t depth;
	uint8_t type;
	rp_flag left_open;
	char name[];
};

enum { RP_MAP_NO_PEER = -1, RP_MAP_NO_TAG = -1, RP_MAP_NO_BYTES = -1 };

/* What an MPI call moved. */
struct rp_map_message {
	int64_t bytes;
	int32_t peer, tag;
};

enum rp_map_role {
	RP_MAP_PLAIN,
	RP_MAP_LEFT_OPEN,
	RP_MAP_ON_COMM, /* this and the rest have a communicator */
	RP_MAP_SENDS,
	RP_MAP_RECEIVES,
	RP_MAP_JOINS, /* its message's peer is the root */
	RP_MAP_ROLES = 8
};

/* What ties a span to those of other ranks. It fits two registers. */
struct rp_map_mark {
	uint64_t comm;
	uint64_t number_and_role;
};

static inline struct rp_map_mark
rp_map_mark(enum rp_map_role role, uint64_t comm, uint64_t number)
{
	return (struct rp_map_mark){comm, number * RP_MAP_ROLES + role};
}

/* A span that has ended or, without a node, one more message of the span that ends next. */
struct rp_map_event {
	uint64_t start, end;
	struct rp_map_message message;
	struct rp_map_mark mark;
	rp_ref node;
	uint32_t spans_before; /* in its thread; wraps around */
};

/* A collective that was entered. Its node gives the name and the call site. */
struct rp_map_past {
	uint64_t entered;
	int64_t bytes;
	rp_ref node;
	int32_t root; /* a world rank, or -1 */
	char op[8];
};

struct rp_map_kind {
	uint64_t count, entered;
	rp_ref node;
	uint32_t call; /* private: its row */
};

/* The world ranks of a group, in its order. Equal groups share one. */
struct rp_map_group {
	uint64_t hash;
	int32_t size, ranks[];
};

/*
 * A communicator, or another object with collective calls. One that is freed stays for a while,
 * since its collectives may show a mismatch.
 */
struct rp_map_comm {
	uint64_t key;         /* equal on all members */
	uint64_t collectives; /* how many have been entered */
	rp_ref older, next_freed;
	rp_ref local,
	    remote; /* groups; the world has none, and only an intercommunicator a remote one */
	char name[64];
	struct rp_map_kind kinds[RP_MAP_KINDS];
	struct rp_map_past past[RP_MAP_PAST];

	/* Since 0.2. */
	struct {
		rp_ref callers, typed;
	} past_details[RP_MAP_PAST];
	uint64_t digest;        /* of the call, root and size of all its collectives */
	rp_ref origin, callers; /* the node and the call path that made it */
	uint8_t object;
	rp_flag named, closing, freed; /* the second is set when a call to free it begins */
	rp_ref open_epoch; /* of a window: the node that opened one that has not ended */

	/* Private. */
	int32_t peers;           /* how many ranks a call on it can address */
	uint32_t requests;       /* that refer to it, so that it must not be reused */
	uint64_t children;       /* how many calls on it have made objects */
	intptr_t barrier_comm;   /* of a window or file, for --strict */
	rp_ref access, exposure; /* lists of the calls that its open epochs need from other ranks */
	uint32_t epochs;         /* open ones, other than those of fences */
};

enum rp_map_op_kind {
	RP_OP_NONE,
	RP_OP_SEND,
	RP_OP_RECEIVE,
	RP_OP_COLLECTIVE,
	RP_OP_SENT,
	RP_OP_LOCK,
	RP_OP_OTHER,         /* a request of which nothing more is known */
	RP_OP_FREED_REQUEST, /* this and the next are misuses of MPI */
	RP_OP_TYPE_DIFFERS,
	RP_OP_KINDS
};

enum rp_map_op_flag {
	RP_OP_HAS_REQUEST = 1 << 0,
	RP_OP_IF_AWAITED = 1 << 1, /* it matters only while a thread waits for it */
	RP_OP_BUFFERED = 1 << 2,
	RP_OP_PARTITIONED = 1 << 3,
	RP_OP_EPOCH = 1 << 4, /* a receive that stands for a call of the peer; see its tag */
	RP_OP_EXCLUSIVE = 1 << 5,

	/* Private. */
	RP_OP_CANCELLED = 1 << 8, /* the program has asked for that */
	RP_OP_EXCHANGE = 1 << 13, /* the receive of MPI_Isendrecv */
	RP_OP_ACQUIRED = 1 << 14
};

enum { RP_MAP_ANY = -2 }; /* as a peer or a tag */
enum { RP_TAG_POST, RP_TAG_COMPLETE };

/* A send, a receive, a non-blocking collective, a lock or a misuse. */
struct rp_map_op {
	uint64_t posted, number; /* the second is a collective's on its communicator */
	uint64_t awaited;        /* the waiter's progress when it last waited for this */
	struct rp_map_message message;
	rp_ref comm, node, waiter;
	uint8_t kind;
	rp_flag active, synchronous, persistent;
	rp_ref older;
	uint32_t flags; /* since 0.2 */

	/* Private. */
	uint64_t barrier;      /* the request of the barrier that --strict adds */
	uint64_t posts_before; /* of a receive: how many had been posted when its call began */
	rp_ref next, partner;  /* the second is the other half of an exchange */
};

_Static_assert(sizeof(struct rp_map_op) == 88, "arrays of these are in files of release 0.1");

/* The messages between a thread and another rank. Since 0.2. */
struct rp_map_peer {
	int32_t rank;
	rp_ref older, next;
	uint64_t messages, bytes; /* sent */
	uint64_t sent[RP_COUNT_WORDS], received[RP_COUNT_WORDS];
};

/* For --strict: how often a call site moved data of one type signature. Since 0.2. */
struct rp_map_typed {
	uint64_t comm, count;
	uint64_t order, first; /* a sum over the numbers of these messages, and the first of them */
	int32_t peer, tag;
	rp_ref node, older;
	uint8_t kind;
	char type[32]; /* empty if it matches any */
};

/* How a thread is waiting for the operations that name it and its present progress. */
enum rp_map_wait {
	RP_WAIT_NOT,
	RP_WAIT_ALL,
	RP_WAIT_ANY,
	RP_WAIT_POLLING,
	RP_WAIT_COLLECTIVE,
	RP_WAIT_UNKNOWN
};

/* What a thread is doing in MPI. */
struct rp_map_activity {
	uint64_t progress; /* rises with each call that is not a poll in vain */
	uint64_t polled;
	uint8_t wait;
	rp_flag several;   /* it waits for more than one operation, so any may be complete */
	rp_flag opaque;    /* it also waits for something that is not recorded */
	rp_ref node, comm; /* of the call that it is in */
	uint32_t owns, sends;
	struct rp_map_op own[RP_MAP_OWN_OPS]; /* of blocking calls and probes */
	struct rp_map_op sent[RP_MAP_SENT];   /* the last that were done */
};

/* A thread that has ended hands this on to the next new one. */
struct rp_map_thread {
	rp_ref older, root, events;
	_Atomic rp_ref nodes;
	rp_ref current;
	int32_t number;
	rp_flag in_use;
	struct rp_map_activity activity;
	uint64_t extras;                    /* events that were not spans */
	_Atomic uint64_t head;              /* events written */
	_Alignas(64) _Atomic uint64_t tail; /* events that trace-run has passed on */
	int32_t tid;                        /* of its present user */
	rp_ref recent_frames;               /* an rp_map_recent, if call paths are kept */

	/* Since 0.2. */
	_Alignas(64) _Atomic uint64_t held; /* from 1: the first event whose number may change */
	_Atomic rp_ref peers;
	struct rp_map_peer other_peers; /* those that there was no room for */
	struct {
		uint64_t messages, bytes;
	} sizes[RP_MAP_SIZE_CLASSES]; /* of 0 bytes, and then up to 1, 2, 4, ... */

	/* Private. */
	uint64_t released; /* events before this one must not be changed */
	char *scratch;
	size_t scratch_size;
	uint32_t peer_count;
	rp_ref peer_chains[RP_MAP_PEER_CHAINS];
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
enum rp_map_warning {
	RP_MAP_EXTRA_POP,
	RP_MAP_TOO_DEEP,
	RP_MAP_NO_ROOM,
	RP_MAP_UNWATCHED,
	RP_MAP_SECOND_MPI,
	RP_MAP_WARNINGS
};

/* What the probe needs room for. Each part can run out by itself. */
enum rp_map_part {
	RP_PART_PATHS,
	RP_PART_SPANS,
	RP_PART_REQUESTS,
	RP_PART_COMMS,
	RP_PART_PEERS,
	RP_PART_TYPES,
	RP_MAP_PARTS
};

struct rp_map {
	char magic[16];
	struct rp_map_clock clock;

	/* From trace-run. */
	int32_t rank, size, supervisor, child;
	uint32_t host_id;
	rp_flag traces, sync_sends;
	char host[72];
	uint64_t last_seen;             /* alive */
	uint64_t progress, progress_at; /* the threads' sum, and since when it has been that */
	uint64_t snap_progress;         /* the same sum at the last snapshot, if that still holds */
	int32_t snap, live_threads;
	rp_flag snap_holds;

	/* From the probe. Programs that run one after another under a script take turns as owner.
	 */
	_Atomic int32_t owner;
	_Atomic uint32_t used, backed; /* bytes handed out, and bytes of the file */
	_Atomic rp_ref threads, comms, ops;
	rp_ref exe;
	int32_t mpi_size, mpi_threads;        /* the second are those that MPI started for itself */
	rp_flag multiple;                     /* any thread may call MPI */
	uint64_t started, ended;              /* the present owner; ended is 0 until it exits */
	uint64_t earlier;                     /* ticks of earlier owners */
	uint64_t left_out, leaving_out_since; /* MPI's start-up and shut-down */
	uint64_t start_up;                    /* the first of those, for the present owner */
	uint64_t resident;                    /* bytes at most */
	rp_flag finalized;                    /* or on the way */
	_Atomic uint32_t warnings[RP_MAP_WARNINGS];
	struct rp_map_space spaces[RP_MAP_SPACES];

	/* Release 0.1's header ends here. From trace-run: */
	rp_flag no_fences, call_paths;
	rp_ref samples;

	/* From both. */
	_Atomic int32_t last_thread; /* the highest number that a thread has been given */

	/* From the probe. */
	int32_t mpi_rank;    /* valid once mpi_size is not 0 */
	rp_flag unknown_mpi; /* its calls are timed, but their arguments are not understood */
	rp_flag bypassed;    /* MPI was started by a call that did not go through the probe */
	_Alignas(8) char death[2048]; /* see death.h */

	uint32_t limit;       /* on the bytes of the file */
	uint32_t ring_events; /* a power of two; 0 means RP_MAP_EVENTS */
	_Atomic rp_ref typed;
	_Atomic rp_flag dropped[RP_MAP_PARTS];
	rp_flag miscounted; /* some messages are not in the counts, or may be there wrongly */
	rp_flag unordered;  /* the numbers of received messages are not certain */
	rp_flag strict;
	rp_flag missing_function; /* the program called a wrapper that no library stands behind */

	/* From trace-run. */
	uint32_t line_count;
	struct rp_map_line lines[RP_MAP_LINES];
};

static inline uint64_t
rp_map_ring_events(const struct rp_map *map)
{
	uint32_t events = map->ring_events;

	return events && events < RP_MAP_EVENTS && !(events & (events - 1)) ? events
	                                                                    : RP_MAP_EVENTS;
}

#define RP_MAP_HEADER_0_1 offsetof(struct rp_map, no_fences)

#endif
