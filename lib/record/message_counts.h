/*
 * How a counts record sums up the messages between two ranks; see rankpipe(5). Each message adds
 * its token to one of a few words, on the sender's side and on the receiver's. The difference of
 * the two sides is the sum over the messages in flight.
 */
#ifndef RECORD_MESSAGE_COUNTS_H
#define RECORD_MESSAGE_COUNTS_H

#include <stdint.h>

#include <rankpipe/str.h>

enum { RP_COUNT_WORDS = 16 };

/* COMM is the communicator's key as a number. The low 32 bits of a sum of tokens count them. */
static inline uint64_t
rp_message_token(uint64_t comm, int32_t tag)
{
	return (comm + (uint32_t)tag) << 32 | 1;
}

static inline unsigned
rp_token_word(uint64_t token)
{
	return (token >> 32) % RP_COUNT_WORDS;
}

/* Reads the attr sent or received, which may be empty. Returns false if it is malformed. */
static inline bool
rp_count_words_parse(struct rp_str text, uint64_t words[RP_COUNT_WORDS])
{
	unsigned word = 0;

	memset(words, 0, RP_COUNT_WORDS * sizeof(*words));
	for (size_t i = 0; i < text.n; i++) {
		char c = text.p[i];
		bool decimal = c >= '0' && c <= '9';

		if (c == ',' && word + 1 < RP_COUNT_WORDS) {
			word++;
			continue;
		}
		if ((!decimal && (c < 'a' || c > 'f')) || words[word] >> 60)
			return false;
		words[word] = words[word] << 4 | (uint64_t)(decimal ? c - '0' : c - 'a' + 10);
	}
	return true;
}

#endif
