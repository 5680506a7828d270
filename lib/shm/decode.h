/* Records from a mapping, live or dead. Nothing in it is trusted: the program may have overwritten
 * it.
 */
#ifndef SHM_DECODE_H
#define SHM_DECODE_H

#include <rankpipe/record.h>

#include "shm/map.h"

/* A return address. One without a module or an offset stands for callers that are not known. */
struct rp_shm_caller {
	struct rp_str module;
	uint64_t offset;
};

struct rp_shm_decoder_setup {
	/* Takes whole lines. */
	void (*write)(void *context, struct rp_str lines);
	void *context;

	/* If set, adds the place of a call to OUT, given its return address within MODULE. */
	void (*locate)(void *locator, struct rp_buf *out, struct rp_str module, uint64_t offset);
	void *locator;

	/* If set, fills OUT with the path of COUNT CALLERS, innermost first, of MPI or of a region.
	 */
	void (*name_callers)(void *locator, struct rp_buf *out, const struct rp_shm_caller *callers,
	                     size_t count, bool of_region);
};

struct rp_shm_decoder;

/* The mapping must outlive the decoder. */
struct rp_shm_decoder *rp_shm_decoder_create(const struct rp_mapping *mapping,
                                             struct rp_shm_decoder_setup setup);
void rp_shm_decoder_destroy(struct rp_shm_decoder *decoder);

/* Works out the paths of new nodes now, so that little is left to do when the program dies. */
void rp_shm_decoder_prepare(struct rp_shm_decoder *decoder);

/* How many spans and messages wait to be written. */
uint64_t rp_shm_decoder_backlog(struct rp_shm_decoder *decoder);

/* Writes the next spans that have ended, up to a quarter of each ring, and returns how many. */
uint64_t rp_shm_decoder_spans(struct rp_shm_decoder *decoder);

/* Lets the probe reuse the room of the spans written so far. The mapping must be writable. */
void rp_shm_decoder_release(struct rp_shm_decoder *decoder);

/* Whether a thread's ring is filling up with spans whose room has not been released. */
bool rp_shm_decoder_needs_release(const struct rp_shm_decoder *decoder);

/* Takes the next ended span of THREAD as written by someone else. False if there is none. */
bool rp_shm_decoder_skip_span(struct rp_shm_decoder *decoder, int32_t thread);

/*
 * Writes all the rest as of the tick END: open spans or, without SPANS, the profile; the peaks;
 * MPI's state; and the proc record with STATE. Returns NULL, or why some records are missing.
 */
const char *rp_shm_decoder_finish(struct rp_shm_decoder *decoder, uint64_t end, const char *state,
                                  bool spans);

/* A number that changes whenever a thread gets somewhere in MPI. */
uint64_t rp_shm_decoder_progress(struct rp_shm_decoder *decoder);

/* How long a rank must have made no progress before its waits are evidence. */
#define RP_STILL_AFTER INT64_C(500000000)

/* Whether trace-run has seen no other PROGRESS for that long. */
bool rp_map_is_still(const struct rp_map *map, uint64_t progress);

struct rp_snapshot {
	int32_t number; /* or 0 */
	uint64_t at;    /* a tick */
	bool moving;
};

/* Writes the comm, coll, past and msg records. */
void rp_shm_decoder_state(struct rp_shm_decoder *decoder, struct rp_snapshot snapshot);

/* Adds what the proc record of such a snapshot should say: moving, call and unblocked. */
void rp_shm_decoder_add_condition(struct rp_shm_decoder *decoder, struct rp_buf *attrs,
                                  struct rp_snapshot snapshot);

/* The id of the mapping's process. */
struct rp_id rp_map_id(const struct rp_map *map);

/* Warns of what the program did that the records do not show. */
void rp_map_warn(const struct rp_map *map);

#endif
