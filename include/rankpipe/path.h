/* Call paths, frames and escapes. See rankpipe(5). Paths and frames are always escaped text. */
#ifndef RANKPIPE_PATH_H
#define RANKPIPE_PATH_H

#include <rankpipe/buf.h>

struct rp_frame {
	struct rp_str name, place, type; /* each may be empty */
};

/* The name of code that has no symbol. */
#define RP_UNNAMED "??"

/* Where escaped text is going to stand. */
enum rp_escape { RP_IN_FRAME, RP_IN_ATTR };

void rp_escape(struct rp_buf *out, struct rp_str raw, enum rp_escape where);
void rp_unescape(struct rp_buf *out, struct rp_str escaped);

/* Adds escaped text as people should read it, safe for a terminal. */
void rp_show(struct rp_buf *out, struct rp_str escaped);

/* Takes the outermost frame off *PATH. Returns false when none is left. */
bool rp_path_next(struct rp_str *path, struct rp_str *frame);

size_t rp_path_depth(struct rp_str path);

struct rp_frame rp_frame_split(struct rp_str frame);

/* Extends PATH by a frame whose parts are already escaped, or are raw. */
void rp_path_add(struct rp_buf *path, struct rp_frame frame);
void rp_path_add_raw(struct rp_buf *path, struct rp_frame frame);

/* Extends PATH by all the frames of MORE, which may be empty. */
void rp_path_extend(struct rp_buf *path, struct rp_str more);

/* The rest of PATH after the outer frames whose names it shares with OTHER. */
struct rp_str rp_path_beyond(struct rp_str path, struct rp_str other);

/* Which frames of one name are kept apart by place; in the order of RP_PLACES_CHOICES. */
enum rp_places { RP_PLACES_ALL, RP_PLACES_MPI, RP_PLACES_NONE };

#define RP_PLACES_CHOICES "all|mpi|none"

/*
 * Replaces the contents of OUT with PATH, less the places that do not count. Unnamed code always
 * keeps its module; with MERGE_LEAF an unnamed last frame keeps nothing else. With
 * RP_PLACES_MPI, an MPI call from a function keeps a source line, but not an offset.
 */
void rp_path_reduce(struct rp_buf *out, struct rp_str path, enum rp_places places, bool merge_leaf);

/* The module of a place like "libx.so+0x1f" or "libx.so@01f"; any other place as it is. */
struct rp_str rp_place_module(struct rp_str place);

#endif
