/* Decodes the tables that lead from an instruction to its place in the source. */
#ifndef PYTHON_LINE_TABLE_H
#define PYTHON_LINE_TABLE_H

#include <rankpipe/str.h>

#include "python/versions.h"

/* Columns count bytes from 0, and the end is exclusive. */
struct rp_python_span {
	int64_t line;                         /* 0 for an instruction that the compiler made up */
	int64_t end_line, column, end_column; /* end_line is 0 if these are not known */
};

/* For the instruction at OFFSET bytes. Fails if the table ends before it. */
bool rp_python_find_span(enum rp_python_line_format format, struct rp_str table, int first_line,
                         int64_t offset, struct rp_python_span *span);

#endif
