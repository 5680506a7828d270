/* How a process ended, as a log or a core file tells it. */
#ifndef IMPORT_CAUSE_OF_DEATH_H
#define IMPORT_CAUSE_OF_DEATH_H

#include <stdint.h>

#include <rankpipe/buf.h>

enum rp_death_cause {
	RP_NO_DEATH,
	RP_DIED_OF_SIGNAL,
	RP_DIED_OF_ABORT, /* MPI_Abort */
	RP_DIED_OF_ERROR,
	RP_DIED_OF_EXCEPTION,
};

struct rp_death {
	enum rp_death_cause cause;
	int signal; /* or 0 */
	int32_t status;
	uint64_t address;
	bool has_status, has_address;
	bool was_sent;       /* the signal came from another process */
	struct rp_str error; /* raw text */
};

/* The signal in "SIGSEGV", "SEGV" or "Segmentation fault", or 0. */
int rp_signal_named(struct rp_str name);

/* Whether the launcher, the scheduler or the user ended the process. */
bool rp_death_is_from_outside(const struct rp_death *death);

/* Whether DEATH is more informative than KNOWN: it has a cause, or one inside the process. */
bool rp_death_says_more(const struct rp_death *death, const struct rp_death *known);

/* Adds the attrs of a proc record, unless there is no cause. */
void rp_death_add_attrs(struct rp_buf *attrs, const struct rp_death *death);

#endif
