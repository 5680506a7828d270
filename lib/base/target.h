/* Reads the memory of the program being examined: a live process, or a core file. */
#ifndef BASE_TARGET_H
#define BASE_TARGET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct rp_target {
	/* Copies from ADDRESS, and returns how many bytes there were before the first gap. */
	size_t (*read)(void *context, uint64_t address, void *to, size_t size);
	void *context;
};

/* The memory of the process that has the thread TID. Reading it does not stop the process. */
struct rp_target rp_live_target(pid_t tid);

/* Fails unless all SIZE bytes are there. */
static inline bool
rp_target_read(const struct rp_target *target, uint64_t address, void *to, size_t size)
{
	return target->read(target->context, address, to, size) == size;
}

/* The 64 bits at ADDRESS, or 0 if they cannot be read. */
static inline uint64_t
rp_target_word(const struct rp_target *target, uint64_t address)
{
	uint64_t word;

	return rp_target_read(target, address, &word, sizeof(word)) ? word : 0;
}

#endif
