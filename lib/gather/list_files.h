/*
 * Lists the files that one rank can see. Files whose names differ only in the rank form a "series",
 * so a run with a million files is listed as one name and a rank set.
 */
#ifndef GATHER_LIST_FILES_H
#define GATHER_LIST_FILES_H

#include <rankpipe/options.h>
#include <rankpipe/rankset.h>

struct rp_series {
	struct rp_str key; /* equal on hosts that see the same files */
	int32_t operand;   /* its place on the command line */
	bool in_directory; /* the operand is a directory, whose files count by name */
	bool is_ranked;    /* if not, it is one file */
	const char *stem;  /* for rp_pattern_expand; lies in the key */
};

/*
 * Adds the series that OPERANDS match to OUT; the same files give the same bytes. An operand that
 * matches nothing is not an error. On failure, prints an error and returns false.
 */
bool rp_list_files(struct rp_buf *out, struct rp_operands operands);

/* Takes the first series off *LISTING, and adds its ranks to RANKS unless that is NULL. */
bool rp_listing_next(struct rp_str *listing, struct rp_series *series, struct rp_rankset *ranks);

#endif
