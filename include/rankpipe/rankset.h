/*
 * Sets of ranks, kept as intervals and never expanded. A zeroed rp_rankset is empty.
 *
 * Ranks may be added in any order. After adding, call rp_rankset_tidy before anything that takes
 * the set as const. Every other function leaves a tidy set.
 */
#ifndef RANKPIPE_RANKSET_H
#define RANKPIPE_RANKSET_H

#include <stdint.h>

#include <rankpipe/buf.h>

struct rp_interval {
	int32_t first, last;
};

struct rp_rankset {
	struct rp_interval *v; /* when tidy: ascending, and neither touching nor overlapping */
	uint32_t n, capacity;
	int32_t
	    repeated; /* a rank that was added more than once, if has_repeated; set by tidying */
	bool has_repeated, untidy;
};

void rp_rankset_free(struct rp_rankset *set);
void rp_rankset_clear(struct rp_rankset *set);

void rp_rankset_add(struct rp_rankset *set, int32_t first, int32_t last);
void rp_rankset_add_set(struct rp_rankset *set, const struct rp_rankset *more);

/* Adds the ranks of MORE to SET and frees MORE. Copies only the smaller of the two. */
void rp_rankset_take(struct rp_rankset *set, struct rp_rankset *more);

/* Adds the ranks in TEXT, like "0-16,20". With SET NULL, only checks it. */
bool rp_rankset_add_text(struct rp_rankset *set, struct rp_str text);

/* The lowest rank in such a text, or -1 if it is malformed. */
int32_t rp_rankset_text_lowest(struct rp_str text);

/* Sorts and merges the intervals, which makes the set "tidy". Returns SET. */
struct rp_rankset *rp_rankset_tidy(struct rp_rankset *set);

int64_t rp_rankset_count(const struct rp_rankset *set);
bool rp_rankset_has(const struct rp_rankset *set, int32_t rank);
bool rp_rankset_meets(const struct rp_rankset *a, const struct rp_rankset *b);

/* Orders by the lowest rank, then the next interval, and so on; 0 if equal. */
int rp_rankset_compare(const struct rp_rankset *a, const struct rp_rankset *b);

/* Subtract OTHER from SET, or intersect SET with it. The time depends mainly on the size of SET. */
void rp_rankset_subtract(struct rp_rankset *set, const struct rp_rankset *other);
void rp_rankset_intersect(struct rp_rankset *set, const struct rp_rankset *other);

/* Adds "0-16,20" to OUT. After RANGES ranges it writes "..."; 0 means no limit. */
void rp_rankset_format(struct rp_buf *out, const struct rp_rankset *set, int ranges);

/* The same for a sentence: "rank [5]" or "ranks [0-16,20]". */
void rp_rankset_phrase(struct rp_buf *out, const struct rp_rankset *set, int ranges);

/*
 * Prints a warning: BEFORE, "ranks [...]", AFTER. Prints nothing if SET is empty. Frees SET, which
 * need not be tidy.
 */
void rp_warn_of_ranks(const char *before, struct rp_rankset *set, const char *after);

/* How many ranges reports and messages show unless told otherwise. */
enum { RP_USUAL_RANGES = 5 };

/*
 * Splits the ranks of COUNT tidy SETS into classes of ranks that are in exactly the same sets.
 * Calls VISIT for each class, in order of its lowest rank, with the ascending indices of those
 * sets.
 */
typedef void rp_class_visitor(void *context, const struct rp_rankset *ranks,
                              const uint32_t *members, size_t count);
void rp_rankset_classes(const struct rp_rankset *const *sets, size_t count, rp_class_visitor *visit,
                        void *context);

#endif
