/* The words for verdicts and findings that all their printers share. */
#ifndef DEADLOCK_SENTENCES_H
#define DEADLOCK_SENTENCES_H

#include "deadlock/findings.h"

/* "none", "stalled", "deadlock" or "mismatch"; and what that means, as a clause. */
extern const char *const rp_verdict_names[];
const char *rp_verdict_meaning(const struct rp_verdict *verdict);

struct rp_sentences {
	struct rp_sentence {
		const struct rp_finding *finding;
		struct rp_str what; /* NUL-terminated, and safe for a terminal */
	} * v;
	size_t n;
	struct rp_arena text;
};

/* Describes a table of findings: culprits first, and then by rank. */
struct rp_sentences rp_describe_findings(const struct rp_table *findings);
void rp_sentences_free(struct rp_sentences *sentences);

#endif
