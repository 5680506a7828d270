/* Frames and paths as other tools' files spell them. */
#ifndef CALLTREE_FOREIGN_FRAMES_H
#define CALLTREE_FOREIGN_FRAMES_H

#include <rankpipe/path.h>

/* The types that a frame may have, for rp_str_among. */
#define RP_FRAME_TYPES "region for reduce scan copy fence mpi loop lib io wait"

/* Adds FRAME as "name (place) [type]". Semicolons, controls and backslashes stay escaped. */
void rp_label_add(struct rp_buf *out, struct rp_frame frame);

/* Extends PATH by the frame of such a LABEL. Whatever else it holds is part of the name. */
void rp_path_add_label(struct rp_buf *path, struct rp_str label);

/* Add a path or attrs to OUT, correcting escapes that are missing or unnecessary. */
void rp_path_reescape(struct rp_buf *out, struct rp_str path);
void rp_attrs_reescape(struct rp_buf *out, struct rp_str attrs);

#endif
