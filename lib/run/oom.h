/* Tells whether the kernel's out-of-memory killer has struck lately in this job's cgroup. */
#ifndef RUN_OOM_H
#define RUN_OOM_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed at first. */
struct rp_oom_watch {
	char *path;           /* of the file that counts its kills */
	int64_t older, newer; /* two recent counts */
	int64_t next_reading;
};

/* Call this now and then while the program runs. */
void rp_oom_watch(struct rp_oom_watch *watch);

bool rp_oom_has_struck(const struct rp_oom_watch *watch);
void rp_oom_free(struct rp_oom_watch *watch);

#endif
