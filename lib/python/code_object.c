/* Reads the fields that identify a code object. */
#include "base/hash.h"
#include "python/objects.h"

enum { DIGESTED = 192 };

static uint64_t
digest_of(struct rp_str text)
{
	return text.n + rp_hash(rp_str_head(text, DIGESTED));
}

/* Of an ASCII string or a bytes object, whose text is at DATA. */
static uint64_t
read_digest(const struct rp_python *python, uint64_t object, size_t data)
{
	struct rp_python_head head;

	rp_python_read_head(python, object, 0, &head);
	return digest_of(
	    (struct rp_str){(const char *)head.bytes + data, rp_python_word(&head, RP_PY_SIZE)});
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
	if (!(code.flags & RP_PY_FUNCTION)) {
		code.filename_digest =
		    read_digest(python, code.filename, layout->object.ascii_data);
		code.line_table_digest = read_digest(python, code.line_table, RP_PY_BYTES_DATA);
	}
	return code;
}

bool
rp_python_code_is_unchanged(const struct rp_python *python, const struct rp_python_code *code)
{
	struct rp_python_code now = rp_python_read_code(python, code->address);

	return memcmp(&now, code, sizeof(now)) == 0;
}

static bool
is_ascii(struct rp_str text)
{
	while (text.n && !(text.p[text.n - 1] & 0x80))
		text.n--;
	return !text.n;
}

/* In a loop, other code may have come and gone at the same addresses in the meantime. */
bool
rp_python_code_has(const struct rp_python *python, const struct rp_python_code *code,
                   struct rp_str file, struct rp_str line_table)
{
	return rp_python_code_is_unchanged(python, code) &&
	       (code->flags & RP_PY_FUNCTION ||
	        (digest_of(line_table) == code->line_table_digest &&
	         (!is_ascii(file) || digest_of(file) == code->filename_digest)));
}
