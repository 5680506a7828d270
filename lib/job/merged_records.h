/* Merges records that differ only in their rank into one record with a rank set. */
#ifndef JOB_MERGED_RECORDS_H
#define JOB_MERGED_RECORDS_H

#include <rankpipe/writer.h>

struct rp_merged_records;

/* A record without its rank. Only the parts of the id below the process count. */
struct rp_statement {
	enum rp_kind kind;
	int32_t snap;
	struct rp_str path, attrs;
};

struct rp_merged_record {
	struct rp_statement says;
	struct rp_id thread;
	struct rp_rankset ranks;
};

/* A run of records, ordered by kind, thread, path, attrs and snapshot. */
struct rp_merged_record_list {
	struct rp_merged_record **v;
	size_t n;
};

struct rp_merged_records *rp_merged_records_create(void);
void rp_merged_records_destroy(struct rp_merged_records *records);

/* Adds a record. Calls with different WORKERs may run at the same time. */
void rp_merged_records_add(struct rp_merged_records *records, int worker, const struct rp_id *id,
                           struct rp_statement says);

/*
 * Adds a proc record's size, host and state, or a state record without its time and value. The
 * value of a coll or past record becomes the attr `value`.
 */
bool rp_merged_records_add_record(struct rp_merged_records *records, int worker,
                                  const struct rp_record *rec);

/* Notes that the rank of ID has a process with this PID. */
void rp_merged_records_add_pid(struct rp_merged_records *records, int worker,
                               const struct rp_id *id, uint64_t pid);

/*
 * Call after the last record. Numbers the processes that have no rank, and warns of ranks with two
 * pids.
 */
void rp_merged_records_finish(struct rp_merged_records *records);

struct rp_merged_record_list rp_merged_records_all(const struct rp_merged_records *records);
struct rp_merged_record_list rp_merged_records_of(const struct rp_merged_records *records,
                                                  enum rp_kind kind);

/* Adds to SET the ranks of ID, which has been added, or the rank that it was given. */
void rp_merged_records_ranks_of(const struct rp_merged_records *records, const struct rp_id *id,
                                struct rp_rankset *set);

/* Writes those of KIND as records, by lowest rank. */
void rp_merged_records_write(const struct rp_merged_records *records, enum rp_kind kind,
                             struct rp_writer *out);

#endif
