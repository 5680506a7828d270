/* The line that starts a sample in perf script's text. Its fields depend on what was asked for. */
#ifndef IMPORT_PERFHEADING_H
#define IMPORT_PERFHEADING_H

#include <stdint.h>

#include <rankpipe/str.h>

struct rp_perf_heading {
	struct rp_str command, event, rest;
	int32_t pid, tid; /* or -1 */
	bool timed;
	int64_t time, period; /* the second may be -1 */
};

/* False if LINE is no heading with ids, and a time or an event. */
bool rp_perf_read_heading(struct rp_str line, struct rp_perf_heading *heading);

/* The same where perf was asked for few fields: no ids, or nothing but the command and ids. */
bool rp_perf_read_short_heading(struct rp_str line, struct rp_perf_heading *heading);

/* Takes the first word off *TEXT, and the blanks before it. */
struct rp_str rp_take_word(struct rp_str *text);

/* The frame in a heading's LINE, known by the padding of its address; or else empty. */
struct rp_str rp_perf_find_frame(struct rp_str line);

#endif
