/* Decides which rank reads which file. */
#ifndef GATHER_ASSIGN_FILES_H
#define GATHER_ASSIGN_FILES_H

#include "gather/expected_inputs.h"
#include "gather/gather_options.h"
#include "gather/list_files.h"
#include "gather/mpi_setup.h"

/* COUNT files of a series, STEP apart both in their ranks and in their numbers among all inputs. */
struct rp_file_range {
	int32_t series, rank, input, count, step;
};

/* The files that one rank is to read, by ascending input. Zeroed, it is empty. */
struct rp_file_assignment {
	struct rp_buf listing;
	RP_ARRAY(struct rp_series) series;
	RP_ARRAY(struct rp_file_range) ranges;
};

/*
 * Assigns each file that matches an operand on any rank to one rank that can see it. Fills
 * ASSIGNMENT, and at the root also EXPECTED. All ranks call this. Fails on a rank that could not
 * list its files, and at the root if an operand matches nothing.
 */
bool rp_assign_files(struct rp_world world, const struct rp_gather_options *options,
                     struct rp_file_assignment *assignment, struct rp_expected_inputs *expected);

#endif
