/* Recognises an input's format from its first bytes, so that every tool can say how to read it. */
#ifndef IO_SNIFF_H
#define IO_SNIFF_H

#include "io/source.h"

/* What a signature is compared with. For a file the steps run in this order, until one matches. */
enum rp_sniff_step {
	RP_SNIFF_MAGIC,       /* the first bytes; patterns are prefixes */
	RP_SNIFF_START,       /* the text from its first non-blank character */
	RP_SNIFF_LINE,        /* each line before any records; patterns are for fnmatch */
	RP_SNIFF_LAST_RESORT, /* all the text */
	RP_SNIFF_DIRECTORY,   /* the path; patterns are for the names in it, with FNM_EXTMATCH */
	RP_SNIFF_STEPS
};

/* A row of io/formats.def. It matches in a step if one of its patterns or its test does. */
struct rp_signature {
	const char *format; /* as trace-cat --format names it; NULL if trace-cat cannot read it */
	const char *looks_like, *advice;
	const char *const *patterns[RP_SNIFF_STEPS];
	bool (*test[RP_SNIFF_STEPS])(struct rp_str text);
	int priority;      /* of rows that match in one step the highest wins, then the first */
	bool is_unread;    /* another tool's format that we do not read; advice may be NULL */
	bool is_listed;    /* the row that stands for its format */
	bool is_weak;      /* a line of a program's own output can match too */
	bool is_encoding;  /* a compression or character set: refused even with --format */
	bool is_backtrace; /* a rank's file may then hold only the debugger's error */
};

/* The format of HEAD, the start of a file; NULL for records or an unknown format. */
const struct rp_signature *rp_sniff(struct rp_str head);

/* The same for a directory. */
const struct rp_signature *rp_sniff_directory(const char *path);

/* Prints what the input NAME looks like and what to do with it. Returns false. */
bool rp_refuse_format(const char *name, const struct rp_signature *signature);

/* Replaces the advice "read it with trace-cat", for trace-cat itself. */
void rp_sniff_advise(const char *text);

/* Whether HEAD has text, and none of it is a record, not even one typed with spaces. */
bool rp_is_foreign(struct rp_str head);

/* Reports that the format of NAME is unknown, with WHY and the formats we read. Returns false. */
bool rp_refuse_unknown(const char *name, const char *why);

/* Whether LINE may be the header of trace-export's CSV; and whether one of HEAD's first lines is.
 */
bool rp_is_csv_header(struct rp_str line);
bool rp_is_csv(struct rp_str head);

/* Whether a line of HEAD is a begin line or a record. */
bool rp_reaches_records(struct rp_str head);

/* The start of SOURCE. Stops waiting at the first line of records, so a live pipe is not delayed.
 */
struct rp_str rp_peek_head(struct rp_source *source);

/* Copies LINE into PLAIN without terminal control sequences, and with no-break spaces as spaces. */
struct rp_str rp_make_plain(struct rp_buf *plain, struct rp_str line);

#endif
