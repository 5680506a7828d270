/* Matches and rewrites call paths for trace-select(1). */
#ifndef SELECT_PATH_REWRITE_H
#define SELECT_PATH_REWRITE_H

#include <regex.h>

#include <rankpipe/options.h>
#include <rankpipe/path.h>

#include "base/alloc.h"

struct rp_pattern {
	regex_t regex;
	const char *replacement;
};

typedef RP_ARRAY(struct rp_pattern) rp_patterns;

/* Both add to an rp_patterns: from "REGEX", and from "REGEX=NAME". */
rp_option_setter rp_add_pattern, rp_add_renaming;

/* Zeroed, they match every path and change none. */
struct rp_path_rules {
	rp_patterns match, drop, rename;
	const char *under;
	int depth;
};

void rp_path_rules_free(struct rp_path_rules *rules);

static inline bool
rp_path_rules_reshape(const struct rp_path_rules *rules)
{
	return rules->drop.n || rules->rename.n || rules->under || rules->depth;
}

struct rp_shaped {
	struct rp_str path;
	bool matches;
	bool outside;   /* of the frame `under` */
	bool lost_leaf; /* its last frame was dropped, or too deep */
	bool changed;
	bool noted; /* the caller's; starts false, and may become so again */
};

/* Remembers recent paths, in bounded memory. One for each worker. */
struct rp_reshaper;

struct rp_reshaper *rp_reshaper_create(const struct rp_path_rules *rules);
void rp_reshaper_destroy(struct rp_reshaper *reshaper);

/* The result lasts until the next call. */
struct rp_shaped *rp_reshape(struct rp_reshaper *self, struct rp_str path);

#endif
