/* An importer's input, gzip or not: as pieces, as lines, or all at once. */
#ifndef IMPORT_INPUT_H
#define IMPORT_INPUT_H

#include "import/import.h"

/*
 * These call TAKE until it returns false, and report what goes wrong in reading. The text lasts
 * until TAKE returns. A gzip stream that is cut short only marks the intake.
 */
bool rp_read_pieces(struct rp_import *import, bool (*take)(void *context, struct rp_str piece),
                    void *context);

/* Lines come without a byte order mark or their line end, which may be a lone carriage return. */
typedef bool rp_line_taker(void *context, struct rp_str line, struct rp_place place);
bool rp_read_lines(struct rp_import *import, rp_line_taker *take, void *context);

/* Reports that the WHAT at PLACE exceeds the longest line allowed. Returns false. */
bool rp_refuse_length(struct rp_place place, const char *what);

/* Maps the file at PATH, unpacking it into TMPDIR if it is gzip. Release it with rp_unmap. */
bool rp_map_input(struct rp_intake *intake, const char *path, struct rp_str *bytes);

/* The same for the input itself, which may also come through a pipe. */
bool rp_map_whole_input(struct rp_import *import, struct rp_str *bytes);

/* Whether the input is a named file. If not, reports that WHAT cannot be read from a pipe. */
bool rp_input_is_named(const struct rp_import *import, const char *what);

/* The input if it is a directory, or else the one that it is in. The caller frees it. */
char *rp_input_directory(const struct rp_import *import);

#endif
