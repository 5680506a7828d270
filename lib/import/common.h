/* What several importers of costs need. */
#ifndef IMPORT_COMMON_H
#define IMPORT_COMMON_H

#include "import/cause_of_death.h"
#include "import/import.h"

/* Marks RANK as used and returns it. For -1, picks the rank after the highest one used. */
int32_t rp_claim_rank(struct rp_import *import, int32_t rank);

/* Like rp_claim_rank for a process with stacks and no rank. A warning at the end names them all. */
int32_t rp_number_process(struct rp_import *import);

/*
 * Notes the warning WHAT for a LINE of the input, or 0 for no line. After the last file, each
 * warning is printed once, with its first location and its count.
 */
void rp_warn_later(struct rp_import *import, uint64_t line, const char *what);
void rp_give_late_warnings(struct rp_import *import);

/* Writes the raw NAME of a process or thread as a label record, unless it is empty. */
void rp_write_label(struct rp_writer *out, struct rp_str id, struct rp_str name);

/*
 * Cuts the sampled PATH after its outermost MPI call, and writes that frame as trace-run does.
 * Returns the path. With --inside-mpi it changes nothing.
 */
struct rp_str rp_end_at_mpi_call(const struct rp_import *import, struct rp_buf *path);

/* Unless COUNT is 0, warns that the input has so many of WHAT. */
void rp_warn_of_count(const struct rp_import *import, uint64_t count, const char *what);

/* Reports that the input has no WHAT. That is an error unless it is one rank's file among many. */
bool rp_found_nothing(const struct rp_import *import, const char *what);

/* Reports that PATH has no known format, after reading it as a log failed too. Returns false. */
bool rp_refuse_guess(const char *path);

/* Each span repeats its whole path, so the records of a recursion grow as its depth squared. */
enum { RP_DEEPEST_SPAN = 1024 };

/* Unless COUNT is 0, warns that so many deeper spans, other than MPI calls, were left out. */
void rp_warn_of_deep_spans(const struct rp_import *import, uint64_t count);

/* Reports that a path is too deep. Returns false. */
bool rp_refuse_depth(const struct rp_import *import);

#endif
