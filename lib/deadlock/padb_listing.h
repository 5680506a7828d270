/* padb's listing: which members of a communicator are in, or past, which call of a collective. */
#ifndef DEADLOCK_PADB_LISTING_H
#define DEADLOCK_PADB_LISTING_H

#include "deadlock/mpi_state.h"

struct rp_listing_row {
	struct rp_rankset ranks;
	struct rp_str call; /* empty for the members that are in no collective */
	int64_t count;      /* 0 for those that never made the call */
	bool active;
};

typedef RP_ARRAY(struct rp_listing_row) rp_listing;

/* Lists the collectives that some member is in. If none is, there are no rows. */
void rp_list_collectives(rp_listing *rows, const struct rp_comm *comm);
void rp_listing_free(rp_listing *rows);

#endif
