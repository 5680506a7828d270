/* The JSON of a Chrome trace as a stream of events, through yajl. */
#ifndef IMPORT_CHROMEJSON_H
#define IMPORT_CHROMEJSON_H

#include "import/import.h"

/* The members that matter: of an event, of its args, and of the file. */
enum rp_chrome_member {
	RP_CHROME_PH,
	RP_CHROME_TS,
	RP_CHROME_DUR,
	RP_CHROME_PID,
	RP_CHROME_TID,
	RP_CHROME_NAME,
	RP_CHROME_CAT,

	RP_CHROME_ARG_NAME,
	RP_CHROME_ARG_LABELS,
	RP_CHROME_ARG_BYTES,
	RP_CHROME_ARG_DUMMY,   /* Kokkos Tools gives it to every event */
	RP_CHROME_ARG_AVERAGE, /* clang gives it to its totals */
	RP_CHROME_ARG_ID,      /* these three are trace-export's */
	RP_CHROME_ARG_PATH,
	RP_CHROME_ARG_PLACE,

	RP_CHROME_BASE_TIME, /* these four are PyTorch's */
	RP_CHROME_JOB,       /* has no text */
	RP_CHROME_SCHEMA,
	RP_CHROME_RANK,
	RP_CHROME_OURS,
	RP_CHROME_MEMBERS
};

struct rp_chrome_event {
	struct rp_buf text[RP_CHROME_MEMBERS]; /* a string or a number, as written */
	uint32_t present;                      /* a bit for each */
	struct rp_buf attrs;                   /* in trace-export's files, the other args */
};

static inline bool
rp_chrome_has(const struct rp_chrome_event *event, enum rp_chrome_member member)
{
	return event->present >> member & 1;
}

/* Empty if it is absent. */
static inline struct rp_str
rp_chrome_text(const struct rp_chrome_event *event, enum rp_chrome_member member)
{
	return rp_chrome_has(event, member) ? rp_buf_str(&event->text[member]) : RP_STR("");
}

/* Returns false to stop. It may instead set *FAULT, to report the event as a bad line. */
typedef bool rp_chrome_taker(void *context, const struct rp_chrome_event *event,
                             const char **fault);

/*
 * Calls TAKE for each event, parsed into EVENT. Afterwards EVENT has the file's top-level members.
 */
bool rp_chrome_read(struct rp_import *import, struct rp_chrome_event *event, rp_chrome_taker *take,
                    void *context);
void rp_chrome_event_free(struct rp_chrome_event *event);

#endif
