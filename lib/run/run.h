/* trace-run's work: starting a program with the probe, and turning the mapping into records. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include <stdbool.h>
#include <stdint.h>

struct rp_run_options {
	const char *directory;
	bool trace, gzip, sync_sends, kill_on_hang;
	int64_t hang_timeout; /* or 0 */
	int sample_rate;      /* a second, or 0 */
};

/* Returns the program's wait status, or -1 if it could not be started. */
int rp_run(char *const *argv, const struct rp_run_options *options);

#endif
