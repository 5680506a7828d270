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

/* Lines come without their end, which may be a carriage return alone, or a byte order mark. */
typedef bool rp_line_taker(void *context, struct rp_str line, struct rp_place place);
bool rp_read_lines(struct rp_import *import, rp_line_taker *take, void *context);

/* Says that the WHAT at PLACE is longer than a line may be. Returns false. */
bool rp_refuse_length(struct rp_place place, const char *what);

/* Maps the file at PATH, by way of TMPDIR if it is gzip. End it with rp_unmap. */
bool rp_map_input(struct rp_intake *intake, const char *path, struct rp_str *bytes);

/* The same for the input itself, which may also come through a pipe. */
bool rp_map_whole_input(struct rp_import *import, struct rp_str *bytes);

/* Whether the input has a name in a directory. If not, says that WHAT cannot be read so. */
bool rp_input_is_named(const struct rp_import *import, const char *what);

/* The input if it is a directory, or else the one that it is in. The caller frees it. */
char *rp_input_directory(const struct rp_import *import);

#endif
