/* From operands to the files that they stand for. */
#ifndef IO_OPERANDS_H
#define IO_OPERANDS_H

#include <stdint.h>

#include "base/alloc.h"

struct rp_file {
	char *path;
	int32_t rank; /* what %r matched, or -1 */
};

typedef RP_ARRAY(struct rp_file) rp_files;

/* Adds a directory's .rp and .rp.gz files, in natural order. On failure, prints an error. */
bool rp_files_add_directory(rp_files *files, const char *path);

/* Adds the files for each operand, or "-" if there are none. On failure, prints an error. */
bool rp_files_add_operands(rp_files *files, char *const *operands, int count);

/*
 * Adds the files that match PATTERN, by rank. "%r" matches a rank number, with any leading zeros,
 * and "%%" a percent sign; shell wildcards work too. Finding no match is not an error.
 */
bool rp_files_add_matches(rp_files *files, const char *pattern);

/* The same, one by one and in any order. RANK is -1 if the pattern has none. */
typedef void rp_match_visitor(void *context, const char *path, int32_t rank, bool is_directory);
bool rp_each_match(const char *pattern, rp_match_visitor *visit, void *context);

/* Whether the file NAME is read when its directory is given as an operand. */
bool rp_is_record_file(const char *name);

void rp_files_free(rp_files *files);

bool rp_pattern_has_rank(const char *pattern);

/* PATTERN with RANK for each "%r". The caller frees it. */
char *rp_pattern_expand(const char *pattern, int32_t rank);

#endif
