/* Records that say the same thing, merged into one with a rank set. */
#ifndef JOB_MERGED_RECORDS_H
#define JOB_MERGED_RECORDS_H

#include <rankpipe/writer.h>

struct rp_groups;

/* What is said. Only the parts of the id below the process count. */
struct rp_statement {
	enum rp_kind kind;
	int32_t snap;
	struct rp_str path, attrs;
};

struct rp_group {
	struct rp_statement says;
	struct rp_id thread;
	struct rp_rankset ranks;
};

/* A run of groups, ordered by kind, thread, path, attrs and snapshot. */
struct rp_group_list {
	struct rp_group **v;
	size_t n;
};

struct rp_groups *rp_groups_create(void);
void rp_groups_destroy(struct rp_groups *groups);

/* Adding. Calls with different WORKERs may overlap. */
void rp_groups_add(struct rp_groups *groups, int worker, const struct rp_id *id,
                   struct rp_statement says);

/* Has proc records also keep what they say of MPI: moving, call, site and unblocked. */
void rp_groups_keep_condition(struct rp_groups *groups);

/*
 * Adds a proc record's size, host and state, or a state record less its time and value. The value
 * of a coll or past record becomes the attr `value`.
 */
bool rp_groups_add_record(struct rp_groups *groups, int worker, const struct rp_record *rec);

/* Notes that the rank of ID has a process with this PID. */
void rp_groups_add_pid(struct rp_groups *groups, int worker, const struct rp_id *id, uint64_t pid);

/* Ends adding. Gives each process without a rank one, and warns of ranks with two pids. */
void rp_groups_finish(struct rp_groups *groups);

struct rp_group_list rp_groups_all(const struct rp_groups *groups);
struct rp_group_list rp_groups_of(const struct rp_groups *groups, enum rp_kind kind);

/* Adds to SET the ranks of ID, which has been added, or the rank that it was given. */
void rp_groups_ranks_of(const struct rp_groups *groups, const struct rp_id *id,
                        struct rp_rankset *set);

/* Writes the groups of KIND as records, by lowest rank. */
void rp_groups_write(const struct rp_groups *groups, enum rp_kind kind, struct rp_writer *out);

#endif
