/* Names a Python frame: its function, file and line, and the call that it is making. */
#ifndef PYTHON_LOCATIONS_H
#define PYTHON_LOCATIONS_H

#include "python/interpreter.h"

/* The text is escaped, and lives as long as the interpreter. */
struct rp_python_location {
	struct rp_str name, place; /* the name is empty for a frame that has not begun to run */
	bool is_library;
	struct rp_str callee; /* only if asked for; empty if it is not known */
};

/* NULL if FRAME is garbage. Answers are kept. */
const struct rp_python_location *rp_python_locate(struct rp_python *python,
                                                  struct rp_python_frame frame, bool with_callee);

/* A frame at OFFSET bytes into CODE. */
struct rp_python_frame rp_python_frame_at(const struct rp_python *python, uint64_t code,
                                          int32_t offset);

void rp_python_add_frame(struct rp_buf *path, const struct rp_python_location *location,
                         enum rp_python_style style);

/* Adds the call that FRAME is making, as its source spells it, if that is known. */
void rp_python_add_callee(struct rp_buf *path, struct rp_python *python,
                          struct rp_python_frame frame);

#endif
