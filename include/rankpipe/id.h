/* Id tuples: "node=0:716544/rank=3/thread=0". See rankpipe(5). */
#ifndef RANKPIPE_ID_H
#define RANKPIPE_ID_H

#include <rankpipe/rankset.h>

enum rp_part {
	RP_NODE,
	RP_RANK,
	RP_CORE,
	RP_THREAD,
	RP_GPUDEVICE,
	RP_GPUCONTEXT,
	RP_GPUSTREAM,
	RP_PARTS
};

/* "node", "rank", ... */
extern const char *const rp_part_names[RP_PARTS];

/* The logical id that is written "?". */
enum { RP_UNNUMBERED = -1 };

/* Has no padding, and what is absent is zero, so parts can be compared and hashed as bytes. */
struct rp_id_part {
	uint64_t physical; /* in two's complement if negative */
	int32_t logical;
	bool present, has_physical, negative, reserved;
};

/* A zeroed rp_id is the empty id. */
struct rp_id {
	struct rp_id_part part[RP_PARTS];
	struct rp_str ranks; /* the text of a set, whose lowest rank is the logical id; or empty */
};

/* Returns NULL, or what is wrong with TEXT. The id borrows the text of a rank set. */
const char *rp_id_parse(struct rp_id *id, struct rp_str text);
void rp_id_format(struct rp_buf *out, const struct rp_id *id);

/* Adds the id in HPCToolkit's notation: "NODE(BOTH){716544, 0} RANK(SINGLE){3}". */
void rp_id_describe(struct rp_buf *out, const struct rp_id *id);

void rp_id_set(struct rp_id *id, enum rp_part part, int32_t logical);
void rp_id_set_physical(struct rp_id *id, enum rp_part part, int32_t logical, uint64_t physical);

/* Makes the tidy, non-empty RANKS the id's rank. The id borrows TEXT, which this fills. */
void rp_id_set_ranks(struct rp_id *id, const struct rp_rankset *ranks, struct rp_buf *text);

/* Whether the id has a rank number or a set of them. */
bool rp_id_has_rank(const struct rp_id *id);

/* Adds the id's ranks to SET. Without a rank, a node counts as one, and with neither it is 0. */
void rp_id_add_ranks(const struct rp_id *id, struct rp_rankset *set);

/* Compares ids in sort order, ignoring the core. */
int rp_id_compare(const struct rp_id *a, const struct rp_id *b);

/* Id order within one process: the process itself, its threads, its GPU parts. */
int rp_id_compare_threads(const struct rp_id *a, const struct rp_id *b);

/* Keeps what identifies a part: its logical id or, if it has none, its physical id. */
static inline struct rp_id_part
rp_id_part_identity(struct rp_id_part part)
{
	return part.logical == RP_UNNUMBERED
	           ? part
	           : (struct rp_id_part){.present = part.present, .logical = part.logical};
}

/* Reduces ID to what identifies its process: the rank, or else the node. */
struct rp_id rp_id_process(const struct rp_id *id);

/* Reduces ID to what identifies its thread or GPU stream within the process. */
struct rp_id rp_id_thread(const struct rp_id *id);

/* Reduces ID to its process and thread, so that all ids of one thread become equal. */
struct rp_id rp_id_identity(const struct rp_id *id);

#endif
