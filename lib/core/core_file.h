/* A Linux core file of this kind of processor: its threads, mapped files and memory. */
#ifndef CORE_CORE_FILE_H
#define CORE_CORE_FILE_H

#include <signal.h>

#include <rankpipe/buf.h>

#include "base/alloc.h"
#include "base/target.h"
#include "symbol/registers.h"

struct rp_core_thread {
	int32_t tid;
	int signal;
	struct rp_registers registers;
	struct rp_str vectors; /* the register set NT_PRFPREG; may be empty */
};

/* A range of memory. The core holds its first SAVED bytes, or would if it were not cut. */
struct rp_core_segment {
	uint64_t start, end, offset, saved;
	bool is_executable, is_writable;
};

struct rp_core_mapping {
	uint64_t start, end, offset;
	struct rp_str path;
	struct rp_str contents; /* of the whole file, once it is known to be the right one */
};

struct rp_core {
	struct rp_str bytes;
	int32_t pid;
	siginfo_t signal; /* si_signo is 0 if the core does not say */
	struct rp_str auxv;
	RP_ARRAY(struct rp_core_thread) threads; /* the kernel puts the one with the signal first */
	RP_ARRAY(struct rp_core_segment) segments; /* ascending, like the next */
	RP_ARRAY(struct rp_core_mapping) mappings;
	uint64_t full_size; /* more than there are bytes if the core is cut */
};

/* The core borrows BYTES. Returns NULL, or why it cannot be read. Either way, free the core. */
const char *rp_core_parse(struct rp_core *core, struct rp_str bytes);
void rp_core_free(struct rp_core *core);

/* Reads what the core holds, and code and constants from the contents of its mappings. */
struct rp_target rp_core_target(struct rp_core *core);

/* The bytes that the core itself has from ADDRESS to the end of their segment. */
struct rp_str rp_core_saved(const struct rp_core *core, uint64_t address);

/* NULL if nothing has ADDRESS. */
const struct rp_core_segment *rp_core_segment_at(const struct rp_core *core, uint64_t address);
const struct rp_core_mapping *rp_core_mapping_at(const struct rp_core *core, uint64_t address);

/* The entry of the auxiliary vector of this TYPE, or 0. */
uint64_t rp_core_auxv(const struct rp_core *core, uint64_t type);

/* Adds the environment, like /proc/PID/environ; nothing if that memory is missing. */
void rp_core_add_environment(struct rp_core *core, struct rp_buf *out);

/* The build id in the start of a program or library; empty if it has none there. */
struct rp_str rp_build_id(struct rp_str image);

#endif
