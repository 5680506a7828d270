/*
 * Matches a line against a pattern like "#%n 0x%a in %f". A space stands for any blanks, "%%" for
 * a percent sign, and "%" with a letter for a field. The pattern must cover the whole line.
 */
#ifndef IMPORT_PATTERN_H
#define IMPORT_PATTERN_H

#include <stdint.h>

#include <rankpipe/str.h>

/*
 * Decimal: n frame number, l line, r rank, p pid, t tid, j thread number, k signal number,
 * c exit status (may be negative), d ignored. Hexadecimal: a address, o offset.
 * The shortest text that fits: f function, m module, s source file, g signal's name, e error
 * message, x faulting address, h host, * ignored. In capitals (W for *), these take no blanks.
 * "%>" before a letter of the line makes all from there on the error message.
 */
struct rp_match {
	struct rp_str fields['z' - 'a' + 1]; /* empty unless the pattern has them */
};

/* MATCH may be NULL, and changes only on success. */
bool rp_match_line(struct rp_match *match, const char *pattern, struct rp_str line);

static inline struct rp_str
rp_field(const struct rp_match *match, char letter)
{
	struct rp_str field = match->fields[letter - 'a'];

	return field.p ? field : RP_STR("");
}

/* A decimal field, or ABSENT if it is missing or too large. */
int32_t rp_field_number(const struct rp_match *match, char letter, int32_t absent);

/* A hexadecimal field, or 0. */
uint64_t rp_field_hex(const struct rp_match *match, char letter);

#endif
