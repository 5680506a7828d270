/* Reads Python's strings, bytes, tuples and dictionaries. Each is checked, as it may be garbage. */
#ifndef PYTHON_OBJECTS_H
#define PYTHON_OBJECTS_H

#include "python/interpreter.h"

/* The start of a struct, from which fields are taken. What could not be read is 0. */
struct rp_python_head {
	unsigned char bytes[RP_PY_HEAD_SIZE];
};

/* Fails unless at least NEEDED bytes are there. */
bool rp_python_read_head(const struct rp_python *python, uint64_t address, size_t needed,
                         struct rp_python_head *head);

static inline uint64_t
rp_python_word(const struct rp_python_head *head, size_t offset)
{
	uint64_t word;

	memcpy(&word, head->bytes + offset, sizeof(word));
	return word;
}

static inline int32_t
rp_python_int(const struct rp_python_head *head, size_t offset)
{
	int32_t number;

	memcpy(&number, head->bytes + offset, sizeof(number));
	return number;
}

/* Whether the type of OBJECT is called NAME. */
bool rp_python_is(const struct rp_python *python, uint64_t object, const char *name);

/* These add to OUT, and fail if OBJECT is something else. A string comes as UTF-8, cut at 4096. */
bool rp_python_add_type_name(const struct rp_python *python, uint64_t object, struct rp_buf *out);
bool rp_python_add_string(const struct rp_python *python, uint64_t object, struct rp_buf *out);
bool rp_python_add_bytes(const struct rp_python *python, uint64_t object, struct rp_buf *out);

/* The item at INDEX, or 0. */
uint64_t rp_python_tuple_item(const struct rp_python *python, uint64_t tuple, size_t index);

/* Whether a tuple holds the string TEXT. */
bool rp_python_tuple_has(const struct rp_python *python, uint64_t tuple, struct rp_str text);

/* The value of KEY in the dictionary of a module, or 0. */
uint64_t rp_python_dict_get(const struct rp_python *python, uint64_t dict, const char *key);

#endif
