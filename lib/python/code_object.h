/* What tells one code object from another that Python later puts at the same address. */
#ifndef PYTHON_CODE_OBJECT_H
#define PYTHON_CODE_OBJECT_H

#include <stdint.h>

struct rp_python;

/* It has no padding, so it can be compared and hashed as bytes. */
struct rp_python_code {
	uint64_t address, name, filename, line_table;
	uint64_t digest;
	int64_t first_line, first_traceable, flags;
};

/* All zero if ADDRESS cannot be read. */
struct rp_python_code rp_python_read_code(const struct rp_python *python, uint64_t address);

#endif
