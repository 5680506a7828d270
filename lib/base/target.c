/* Reads the memory of a live process. */
#include <sys/uio.h>

#include "base/target.h"

static size_t
read_process(void *context, uint64_t address, void *to, size_t size)
{
	ssize_t n = process_vm_readv((pid_t)(intptr_t)context, &(struct iovec){to, size}, 1,
	                             &(struct iovec){(void *)address, size}, 1, 0);

	return n > 0 ? (size_t)n : 0;
}

struct rp_target
rp_live_target(pid_t tid)
{
	return (struct rp_target){read_process, (void *)(intptr_t)tid};
}
