/* The fan-in: every rank's records, through a tree, to one writer at the root. */
#ifndef FANIN_GATHER_H
#define FANIN_GATHER_H

#include <rankpipe/options.h>
#include <rankpipe/reader.h>

struct rp_world {
	int rank, size;
	bool has_mpi; /* false when no launcher started us */
};

struct rp_world rp_world_join(int *argc, char ***argv);

/* With ABORT, ends the other ranks as well, with STATUS. */
void rp_world_leave(struct rp_world world, bool abort, int status);

struct rp_gather {
	struct rp_world world;
	struct rp_operands operands; /* patterns, or a command if they follow "--" */
	int fanout;
	struct rp_intake *intake;
	struct rp_writer *out; /* at the root */
};

/*
 * All ranks call this. What went wrong anywhere ends up in the root's intake, and the rest still
 * arrives. Returns false if the root cannot write, and has left the others waiting.
 */
bool rp_gather(const struct rp_gather *gather);

#endif
