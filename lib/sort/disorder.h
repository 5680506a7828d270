/*
 * Finds threads that are extremely disordered: they have a record that ends before more than 1,023
 * earlier records began. Exact counts would take 8 kB per thread. Instead one start in every eight
 * is sampled, and the latest 192 of those are kept. They represent 1,536 records, midway between
 * the 1,023 that must pass and the 2,048 that must not.
 */
#ifndef SORT_DISORDER_H
#define SORT_DISORDER_H

#include <rankpipe/id.h>

struct rp_disorder;

enum { RP_DISORDER_STRIDE = 8 };

/* One thread. */
struct rp_thread_disorder {
	int64_t threshold; /* a record that ends before this is extremely late */
	int64_t *latest;   /* a ring of the sampled starts, in order */
	uint32_t samples;
	uint8_t first; /* where in it the earliest is */
	uint8_t skip,
	    sampled; /* records until the next sample; where in its stride the last one was */
	bool extreme;
};

struct rp_disorder *rp_disorder_create(void);
void rp_disorder_destroy(struct rp_disorder *disorder);
size_t rp_disorder_bytes(const struct rp_disorder *disorder);

/* A thread's samples are judged apart, since trace-run does not write them in step with its spans.
 */
struct rp_thread_disorder *rp_disorder_thread(struct rp_disorder *disorder, const struct rp_id *id,
                                              bool of_samples);
void rp_disorder_sample(struct rp_disorder *disorder, struct rp_thread_disorder *thread,
                        int64_t start);
void rp_disorder_flag(struct rp_disorder *disorder, struct rp_thread_disorder *thread,
                      const struct rp_id *id);

/* Takes the next timed record of THREAD, whose id is ID. */
static inline void
rp_disorder_see(struct rp_disorder *disorder, struct rp_thread_disorder *thread,
                const struct rp_id *id, int64_t start, int64_t end)
{
	if (end < thread->threshold)
		rp_disorder_flag(disorder, thread, id);
	if (thread->skip-- == 0)
		rp_disorder_sample(disorder, thread, start);
}

/* Prints the one warning, if it is due, and with -vv a line for each thread. */
void rp_disorder_report(struct rp_disorder *disorder);

#endif
