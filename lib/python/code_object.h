/* What tells one code object from another that Python later puts at the same address. */
#ifndef PYTHON_CODE_OBJECT_H
#define PYTHON_CODE_OBJECT_H

#include <stdint.h>

#include <rankpipe/str.h>

struct rp_python;

/* It has no padding, so it can be compared and hashed as bytes. */
struct rp_python_code {
	uint64_t address, name, filename, line_table;
	uint64_t filename_digest, line_table_digest; /* 0 for a function */
	int64_t first_line, first_traceable, flags;
};

/* All zero if ADDRESS cannot be read. */
struct rp_python_code rp_python_read_code(const struct rp_python *python, uint64_t address);

/* Whether CODE is still at its address, and FILE and LINE_TABLE, read since, were its own. */
bool rp_python_code_has(const struct rp_python *python, const struct rp_python_code *code,
                        struct rp_str file, struct rp_str line_table);

bool rp_python_code_is_unchanged(const struct rp_python *python, const struct rp_python_code *code);

#endif
