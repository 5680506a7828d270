/* One line of the record format. See rankpipe(5). */
#ifndef RANKPIPE_RECORD_H
#define RANKPIPE_RECORD_H

#include <rankpipe/id.h>
#include <rankpipe/path.h>

#define RP_BEGIN_LINE "#rankpipe 1 begin"
#define RP_END_LINE "#rankpipe 1 end"

enum { RP_MAX_LINE = 16 << 20, RP_MAX_DEPTH = 65536 };

/* Properties of record kinds. Test for them with rp_kind_is, not by the enum's order. */
enum rp_kind_trait {
	RP_KIND_EVENT = 1 << 0,       /* part of a trace, so it needs a time */
	RP_KIND_THREAD_COST = 1 << 1, /* the cost of one thread */
	RP_KIND_COST = 1 << 2,        /* the cost of a thread, or of ranks together */
	RP_KIND_REDUCED = 1 << 3,     /* holds maxima over ranks */
	RP_KIND_SNAPSHOT = 1 << 4,    /* the state at one moment */
	RP_KIND_MPI_STATE = 1 << 5,   /* the state of MPI at one moment */
	RP_KIND_CALL_PATH = 1 << 6,   /* its path is a call path */
	RP_KIND_DESCRIPTION = 1 << 7, /* describes a process or thread as a whole */
	RP_KIND_HAS_TOTAL = 1 << 8,   /* without a path, it is the total of the whole run */
	RP_KIND_WIDE = 1 << 9,        /* its value may need more than 64 bits */
};

/* A new kind is one row, before RP_UNKNOWN. */
#define RP_KIND_TABLE(ROW)                                                                         \
	ROW(RP_SPAN, "span",                                                                       \
	    RP_KIND_EVENT | RP_KIND_THREAD_COST | RP_KIND_COST | RP_KIND_CALL_PATH)                \
	ROW(RP_SAMPLE, "sample",                                                                   \
	    RP_KIND_EVENT | RP_KIND_THREAD_COST | RP_KIND_COST | RP_KIND_CALL_PATH)                \
	ROW(RP_PROF, "prof", RP_KIND_THREAD_COST | RP_KIND_COST | RP_KIND_CALL_PATH)               \
	ROW(RP_STAT, "stat",                                                                       \
	    RP_KIND_COST | RP_KIND_REDUCED | RP_KIND_CALL_PATH | RP_KIND_HAS_TOTAL | RP_KIND_WIDE) \
	ROW(RP_PROC, "proc", RP_KIND_DESCRIPTION)                                                  \
	ROW(RP_PEAK, "peak", RP_KIND_CALL_PATH | RP_KIND_HAS_TOTAL)                                \
	ROW(RP_DIFF, "diff",                                                                       \
	    RP_KIND_REDUCED | RP_KIND_CALL_PATH | RP_KIND_HAS_TOTAL | RP_KIND_WIDE)                \
	ROW(RP_STACK, "stack", RP_KIND_SNAPSHOT | RP_KIND_CALL_PATH)                               \
	ROW(RP_VAR, "var", RP_KIND_SNAPSHOT | RP_KIND_CALL_PATH)                                   \
	ROW(RP_COMM, "comm", RP_KIND_SNAPSHOT | RP_KIND_MPI_STATE)                                 \
	ROW(RP_COLL, "coll", RP_KIND_SNAPSHOT | RP_KIND_MPI_STATE)                                 \
	ROW(RP_PAST, "past", RP_KIND_SNAPSHOT | RP_KIND_MPI_STATE)                                 \
	ROW(RP_MSG, "msg", RP_KIND_SNAPSHOT | RP_KIND_MPI_STATE)                                   \
	ROW(RP_LABEL, "label", RP_KIND_DESCRIPTION | RP_KIND_WIDE)                                 \
	ROW(RP_COUNTS, "counts", RP_KIND_SNAPSHOT | RP_KIND_MPI_STATE)                             \
	ROW(RP_TRAFFIC, "traffic", 0)                                                              \
	ROW(RP_UNKNOWN, "other", RP_KIND_WIDE)

#define RP_KIND_CONSTANT(kind, name, traits) kind,
#define RP_KIND_TRAITS(kind, name, traits) traits,

enum rp_kind { RP_KIND_TABLE(RP_KIND_CONSTANT) RP_KINDS };

/* Whether KIND has any of the TRAITS. */
static inline bool
rp_kind_is(enum rp_kind kind, unsigned traits)
{
	static const unsigned short table[] = {RP_KIND_TABLE(RP_KIND_TRAITS)};

	return table[kind] & traits;
}

/* "span", "sample", ... */
extern const char *const rp_kind_names[RP_KINDS];

/* The kind of this NAME, which may be RP_UNKNOWN. */
enum rp_kind rp_kind_of(struct rp_str name);

/* Whether the value may need more than 64 bits. */
static inline bool
rp_kind_may_be_wide(enum rp_kind kind)
{
	return rp_kind_is(kind, RP_KIND_WIDE);
}

enum rp_column {
	RP_COLUMN_KIND,
	RP_COLUMN_ID,
	RP_COLUMN_TIME,
	RP_COLUMN_VALUE,
	RP_COLUMN_PATH,
	RP_COLUMN_ATTRS,
	RP_COLUMNS
};

/* Slices into the reader's memory, valid until the next record is read. */
struct rp_record {
	enum rp_kind kind;
	bool timed, valued;
	int64_t time, value; /* 0 if absent; a value past 64 bits is clamped: see rp_record_sum */
	const struct rp_id *id;
	struct rp_str path, attrs; /* empty for "-" */
	struct rp_str column[RP_COLUMNS];
	struct rp_str line; /* always six columns and a newline, however it was typed */
	bool mended; /* the line is a corrected copy; if not, it lasts until the block's commit */

	/*
	 * Room for the caller to remember something about this id. It starts as 0, may become 0
	 * again at any time, and is never shared between workers.
	 */
	size_t *memo;

	struct rp_block *block;
	uint32_t line_in_block;
};

/* The value at its full width. */
rp_sum rp_record_sum(const struct rp_record *rec);

/* How long a span lasts; 0 for other kinds. */
static inline int64_t
rp_record_length(const struct rp_record *rec)
{
	return rec->kind == RP_SPAN ? rec->value : 0;
}

/* TIME + LENGTH, or INT64_MAX if that overflows. */
static inline int64_t
rp_end_of(int64_t time, int64_t length)
{
	int64_t end;

	return __builtin_add_overflow(time, length, &end) ? INT64_MAX : end;
}

/* Takes the first attr off *ATTRS. Returns false when none is left. */
bool rp_attr_next(struct rp_str *attrs, struct rp_str *key, struct rp_str *value);

/* The escaped value of KEY. Its p is NULL if there is no such attr. */
struct rp_str rp_attr(struct rp_str attrs, const char *key);

/* Whether a cost with these ATTRS is time, and not some other metric. */
bool rp_attrs_mean_time(struct rp_str attrs);

/* How long a timed proc, or a span or sample of time, lasts; 0 for all else. */
static inline int64_t
rp_record_duration(const struct rp_record *rec)
{
	bool lasts = rec->kind == RP_PROC ||
	             (rp_kind_is(rec->kind, RP_KIND_EVENT) && rp_attrs_mean_time(rec->attrs));

	return lasts && rec->timed && rec->value > 0 ? rec->value : 0;
}

/*
 * Reads a numeric attr into *NUMBER, which is unchanged if the attr is absent. If the attr is not a
 * number from 0 to MOST, rejects the record (see rp_reject) and returns false.
 */
bool rp_attr_number(const struct rp_record *rec, const char *key, int64_t most, int64_t *number);

/* Extend the attrs in OUT: with raw text, escaped text, or a number. */
void rp_attr_add(struct rp_buf *out, const char *key, struct rp_str raw);
void rp_attr_add_escaped(struct rp_buf *out, const char *key, struct rp_str escaped);
void rp_attr_add_number(struct rp_buf *out, const char *key, rp_sum number);

/*
 * Checks what the reader does not: that the record has the columns its kind needs, and that its
 * attrs are well formed. If not, rejects the record (see rp_reject) and returns false.
 */
bool rp_record_check(const struct rp_record *rec);

/* The parts of a record to be written. The text is escaped already; empty text becomes "-". */
struct rp_fields {
	enum rp_kind kind;
	bool timed, valued;
	int64_t time;
	rp_sum value;
	struct rp_str id, path, attrs;
};

/* Adds the line, with its newline. */
void rp_fields_format(struct rp_buf *out, const struct rp_fields *fields);

/* Adds the line of REC, with RANK in its id if that has none and RANK is not negative. */
void rp_record_format_ranked(struct rp_buf *out, const struct rp_record *rec, int32_t rank);

/* Adds the line of REC, with its time and value, if it has them, replaced by TIME and VALUE. */
void rp_record_format_retimed(struct rp_buf *out, const struct rp_record *rec, int64_t time,
                              int64_t value);

/* Adds the line of REC with another id. */
void rp_record_format_as(struct rp_buf *out, const struct rp_record *rec, struct rp_str id);

#endif
