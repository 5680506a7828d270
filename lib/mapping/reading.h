/* What scribe.c, which writes cost, and state.c, which writes MPI's state, share. */
#ifndef MAPPING_READING_H
#define MAPPING_READING_H

#include "base/alloc.h"
#include "mapping/scribe.h"

enum { RECENT = 256 };

struct node {
	const struct rp_map_node *mapped;
	struct node *parent;
	struct rp_str path, place; /* the second is raw */
	int64_t children;          /* their time, while a profile is written */
	rp_ref ref;
};

struct thread {
	struct rp_map_thread *mapped;
	RP_ARRAY(struct node *) nodes; /* each after its parent */
	rp_ref newest;
	uint64_t written;
	struct rp_str id;
};

struct rp_scribe {
	const struct rp_mapping *mapping;
	struct rp_scribe_setup setup;
	struct rp_table *threads, *nodes; /* by number, and by reference */
	rp_ref newest_thread;
	const struct node *recent[RECENT];
	struct rp_arena arena;
	struct rp_buf lines, text, name, place;
	bool damaged, overtaken;
};

/* The object at REF, which must lie before BELOW; or NULL. */
void *rp_scribe_follow(struct rp_scribe *scribe, rp_ref ref, size_t size, size_t below);

/* Writes a record whose attrs are in scribe->text, and empties that. A negative value is none. */
void rp_scribe_write(struct rp_scribe *scribe, struct rp_fields fields);

/* Passes the lines on if there are at least FROM bytes. */
void rp_scribe_hand_over(struct rp_scribe *scribe, size_t from);

#endif
