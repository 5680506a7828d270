/* Which messages are under way: those that one rank has sent and another has not yet received. */
#ifndef DEADLOCK_MESSAGE_BALANCE_H
#define DEADLOCK_MESSAGE_BALANCE_H

#include <rankpipe/writer.h>

#include "base/alloc.h"

/* One word of a counts record; see record/message_counts.h. */
struct rp_count_word {
	int32_t to, from, snap;
	uint8_t word;
	bool is_received; /* it is the receiver's count */
	uint64_t sum;
};

typedef RP_ARRAY(struct rp_count_word) rp_count_words;

struct rp_message_balance {
	struct rp_rankset counted; /* the ranks whose counts are complete */
	rp_count_words unsettled;  /* words of pairs of which only one rank is counted */
	rp_count_words under_way;  /* sent less received, where not 0; by receiver, then sender */
};

/* Adds the words of the counts record REC. Returns false for a bad line. */
bool rp_count_words_add(rp_count_words *words, const struct rp_record *rec);

/* Fills BALANCE, which has its counted ranks, from the current WORDS. Reorders those. */
void rp_message_balance_settle(struct rp_message_balance *balance, rp_count_words *words);
void rp_message_balance_free(struct rp_message_balance *balance);

/* How many messages of some kind are under way. */
struct rp_under_way {
	enum { RP_NOT_COUNTED, RP_AT_MOST, RP_EXACTLY } accuracy;
	int64_t count;
};

/* Those from the tidy SENDERS to rank TO. COMM is a key as a number; TAG is -1 for any. */
struct rp_under_way rp_messages_under_way(const struct rp_message_balance *balance,
                                          const struct rp_rankset *senders, int32_t to,
                                          uint64_t comm, int64_t tag);

/* Takes the ranks from which a message is under way to rank TO out of the tidy RANKS. */
void rp_remove_senders(const struct rp_message_balance *balance, int32_t to,
                       struct rp_rankset *ranks);

/* Whether WORD, of `under_way`, consists of messages on COMM with TAG alone. */
bool rp_count_word_is_of(const struct rp_count_word *word, uint64_t comm, int64_t tag);

static inline int32_t
rp_count_word_messages(const struct rp_count_word *word)
{
	return (int32_t)(uint32_t)word->sum;
}

/* Writes counts records that give the same balance when they are read with those of other ranks. */
void rp_message_balance_write(const struct rp_message_balance *balance, struct rp_writer *out);

#endif
