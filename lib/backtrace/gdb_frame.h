/* A frame of gdb: "[0xADDRESS in ]NAME (ARGUMENTS)[ at FILE:LINE| from LIBRARY]", or "<a note>". */
#ifndef BACKTRACE_GDB_FRAME_H
#define BACKTRACE_GDB_FRAME_H

#include "backtrace/debugger.h"

/* Whether TEXT can be all of a frame, rather than the first of its lines. */
bool rp_gdb_frame_is_whole(struct rp_str text);

/* Adds the frame and its arguments to the session's stack. Returns whether to go on. */
bool rp_gdb_add_frame(struct rp_session *session, int32_t number, struct rp_str text);

#endif
