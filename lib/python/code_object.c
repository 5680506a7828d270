/* Reads the fields that identify a code object. */
#include "base/hash.h"
#include "python/objects.h"

/* Of the length of a string or bytes object, and of its first bytes, which are at DATA. */
static uint64_t
digest_of(const struct rp_python *python, uint64_t object, size_t data)
{
	struct rp_python_head head;
	uint64_t length;

	rp_python_read_head(python, object, 0, &head);
	length = rp_python_word(&head, RP_PY_SIZE);
	return length + rp_hash((struct rp_str){(const char *)head.bytes + data,
	                                        RP_MIN(length, sizeof(head.bytes) - data)});
}

struct rp_python_code
rp_python_read_code(const struct rp_python *python, uint64_t address)
{
	const struct rp_python_layout *layout = &python->layout;
	struct rp_python_head head;
	struct rp_python_code code;

	if (!rp_python_read_head(python, address, layout->code.line_table + 8U, &head))
		return (struct rp_python_code){0};
	code = (struct rp_python_code){.address = address,
	                               .name = rp_python_word(&head, layout->code.name),
	                               .filename = rp_python_word(&head, layout->code.filename),
	                               .line_table = rp_python_word(&head, layout->code.line_table),
	                               .first_line = rp_python_int(&head, layout->code.first_line),
	                               .flags = rp_python_int(&head, layout->code.flags)};
	if (layout->code.first_traceable)
		code.first_traceable = rp_python_int(&head, layout->code.first_traceable);
	/* The code of an import or an exec is soon freed, and the next may get all its addresses.
	 */
	if (!(code.flags & RP_PY_FUNCTION))
		code.digest = digest_of(python, code.filename, layout->object.ascii_data) ^
		              digest_of(python, code.line_table, RP_PY_BYTES_DATA);
	return code;
}
