/* trace-run's work: starting a program with the probe, and turning the mapping into records. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include <rankpipe/rankset.h>

struct rp_run_options {
	const char *directory; /* may hold %j and %J */
	bool needs_directory;  /* if it is wrong, the program is not to run */
	bool trace, gzip, sync_sends, strict, no_fences, kill_on_hang, kill_on_deadlock;
	struct rp_rankset traced_ranks; /* those that are traced without TRACE */
	int64_t hang_timeout;           /* or 0 */
	int64_t io_timeout;             /* or 0 */
	int sample_rate;                /* a second, or 0 */
};

/* Returns the wait status that the rank is to end with. */
int rp_run(char *const *argv, const struct rp_run_options *options);

#endif
