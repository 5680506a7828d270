/*
 * How gathering went in a subtree. It lists what arrived rather than what was lost, so that
 * whatever fails, and however silently, is found missing at the root.
 */
#ifndef GATHER_SUBTREE_STATUS_H
#define GATHER_SUBTREE_STATUS_H

#include <rankpipe/reader.h>

#include "gather/merged_diagnostics.h"

enum rp_account_set {
	RP_BEGUN,     /* inputs */
	RP_ARRIVED,   /* those of them that are whole */
	RP_DESCRIBED, /* the job's ranks that have a proc record */
	RP_SILENT,    /* gather ranks that stopped answering */
	RP_ACCOUNT_SETS
};

/* Zeroed, it is empty. */
struct rp_account {
	struct rp_account_counts {
		int64_t job_size; /* as proc records in a run's files give it */
		uint64_t skipped;
		char first_skipped[sizeof((struct rp_intake){0}.first_skipped)];
		bool refused; /* some trouble is not of the kind that --partial accepts */
	} counts;
	struct rp_rankset sets[RP_ACCOUNT_SETS];
	struct rp_notes notes;
};

void rp_account_free(struct rp_account *account);

/* Adds the lines that INTAKE has skipped. */
void rp_account_add_skipped(struct rp_account *account, const struct rp_intake *intake);

/* Adds MORE and frees it. */
void rp_account_take(struct rp_account *account, struct rp_account *more);

/* To and from bytes for another rank. Both add to their first argument. */
void rp_account_pack(struct rp_buf *out, struct rp_account *account);
void rp_account_unpack(struct rp_account *account, struct rp_str packed);

#endif
