/* What the files of the decoder share. */
#ifndef SHM_DECODE_PRIVATE_H
#define SHM_DECODE_PRIVATE_H

#include "base/alloc.h"
#include "base/itoa.h"
#include "shm/decode.h"

enum { RECENT = 256, STRIDE = 32, HAND_OVER_AT = 128 << 10 };

struct node {
	const struct rp_map_node *mapped;
	struct node *parent;
	struct rp_str path, place; /* the second is raw */
	struct rp_str functions;   /* all that led to it, if call paths are kept */
	int64_t children;          /* their time, while a profile is written */
	int64_t sampled;           /* and the part of its own that samples have accounted for */
	rp_ref ref;
};

struct thread {
	struct rp_map_thread *mapped;
	RP_ARRAY(struct node *) nodes; /* each after its parent */
	rp_ref newest;
	uint64_t written, skipped;    /* events; spans that someone else has written */
	struct rp_buf sent, received; /* the further messages of the next span */
	struct rp_str id;
};

struct rp_shm_decoder {
	const struct rp_mapping *mapping;
	struct rp_shm_decoder_setup setup;
	struct rp_table *threads, *nodes; /* by number, and by reference */
	struct rp_table *call_paths;      /* their text, by the reference of their last frame */
	rp_ref newest_thread;
	const struct node *recent[RECENT];
	struct rp_arena arena;
	struct rp_buf lines, text, name, place;
	uint64_t era; /* of the last start: all but its last eight digits */
	char era_text[RP_DIGITS_ROOM];
	size_t era_length;
	uint64_t comm;
	struct rp_buf comm_text; /* of that key */
	bool damaged, overtaken;
	bool is_last; /* no more records will be written after these */
};

/* The object at REF, which must lie before BELOW; or NULL. */
void *rp_shm_decoder_follow(struct rp_shm_decoder *decoder, rp_ref ref, size_t size, size_t below);

/* TEXT, which lies in the mapping or is NULL, as far as the mapping goes. */
struct rp_str rp_shm_decoder_string(const struct rp_shm_decoder *decoder, const char *text);

/* The text at REF, or none. */
struct rp_str rp_shm_decoder_text(struct rp_shm_decoder *decoder, rp_ref ref);

/* The functions that rp_call_path found, as a path. Lives as long as the decoder. */
struct rp_str rp_shm_decoder_call_path(struct rp_shm_decoder *decoder, rp_ref ref, bool of_region);

/* The time of a node with its children, as of the tick END. */
int64_t rp_shm_decoder_time(const struct rp_shm_decoder *decoder, const struct node *node,
                            uint64_t end);

/* NULL unless the run is sampled. */
const struct rp_map_samples *rp_shm_decoder_samples(struct rp_shm_decoder *decoder);

/* Extends PATH by the frames from the root down to the one at INDEX. */
void rp_shm_decoder_add_sampled(struct rp_shm_decoder *decoder, struct rp_buf *path,
                                uint32_t index);

/* Writes the samples' part of a profile whose nodes know their children. RUN is the proc's value.
 */
void rp_shm_decoder_write_samples(struct rp_shm_decoder *decoder, uint64_t end, int64_t run);

/* Take note of what the probe has added since the last call. */
void rp_shm_decoder_learn_threads(struct rp_shm_decoder *decoder);
void rp_shm_decoder_learn_nodes(struct rp_shm_decoder *decoder, struct thread *thread);

void rp_shm_decoder_span(struct rp_shm_decoder *decoder, struct thread *thread,
                         const struct rp_map_event *event);

/* Writes the traffic records of the process ID. */
void rp_shm_decoder_traffic(struct rp_shm_decoder *decoder, struct rp_str id);

/* The word for a PART in the attr dropped. */
const char *rp_map_part_name(enum rp_map_part part);

/* A communicator's KEY as attrs have it; valid until the next call. */
struct rp_str rp_shm_decoder_comm(struct rp_shm_decoder *decoder, uint64_t key);

/* Writes a record whose attrs are in decoder->text, and empties that. A negative value is none. */
void rp_shm_decoder_write(struct rp_shm_decoder *decoder, struct rp_fields fields);

/* Passes the lines on if there are at least FROM bytes. */
void rp_shm_decoder_hand_over(struct rp_shm_decoder *decoder, size_t from);

#endif
