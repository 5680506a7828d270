/* What the root knows of all inputs and ranks, to tell what is missing and to name it. */
#ifndef FANIN_ROSTER_H
#define FANIN_ROSTER_H

#include "base/alloc.h"
#include "fanin/account.h"

/* Zeroed, it is empty. */
struct rp_roster {
	RP_ARRAY(int32_t)
	ranks; /* of each input; for a file without one, -1 less its name's index */
	RP_ARRAY(char *) names;
	bool of_commands; /* input N is the command of gather rank N */

	struct rp_table *host_names;
	int *hosts; /* of each gather rank, as an index there */
};

/* Adds the next input. Its PATH is kept only if RANK is negative. */
void rp_roster_add(struct rp_roster *roster, int32_t rank, struct rp_str path);

/* Adds "ranks [0-3]", or the names of the files, for the tidy INPUTS. */
void rp_roster_phrase(struct rp_buf *out, const struct rp_roster *roster,
                      const struct rp_rankset *inputs);

/* Prints the notes of the whole tree's ACCOUNT, and what is missing. */
enum rp_outcome rp_roster_conclude(const struct rp_roster *roster, struct rp_account *account,
                                   bool accept_partial);

#endif
