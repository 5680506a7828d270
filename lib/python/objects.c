/* Reads Python's strings, bytes, tuples and dictionaries. */
#include "python/objects.h"

enum {
	LONGEST_STRING = 4096,
	LONGEST_TYPE_NAME = 128,
	MOST_BYTES = 16 << 20,
	MOST_ITEMS = 1 << 16
};

bool
rp_python_read_head(const struct rp_python *python, uint64_t address, size_t needed,
                    struct rp_python_head *head)
{
	size_t got = address ? python->target.read(python->target.context, address, head->bytes,
	                                           sizeof(head->bytes))
	                     : 0;

	memset(head->bytes + got, 0, sizeof(head->bytes) - got);
	return got >= needed;
}

static struct rp_str
type_name(const struct rp_python *python, uint64_t object, char *room)
{
	const struct rp_target *target = &python->target;
	uint64_t type = rp_target_word(target, object + RP_PY_TYPE);
	uint64_t name = rp_target_word(target, type + RP_PY_TYPE_NAME);
	size_t got = target->read(target->context, name, room, LONGEST_TYPE_NAME);
	size_t length = strnlen(room, got);

	return (struct rp_str){room, length < got ? length : 0};
}

bool
rp_python_is(const struct rp_python *python, uint64_t object, const char *name)
{
	char room[LONGEST_TYPE_NAME];

	return rp_str_is(type_name(python, object, room), name);
}

bool
rp_python_add_type_name(const struct rp_python *python, uint64_t object, struct rp_buf *out)
{
	char room[LONGEST_TYPE_NAME];
	struct rp_str name = type_name(python, object, room);

	rp_buf_add(out, name);
	return name.n > 0;
}

/* In a file name that is not UTF-8, Python keeps the byte B as U+DC00 + B. */
static void
add_character(struct rp_buf *out, uint32_t c)
{
	int more = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;

	if (c < 0x80 || (c >= 0xdc80 && c <= 0xdcff)) {
		rp_buf_addc(out, (char)(c & 0xff));
		return;
	}
	rp_buf_addc(out, (char)(0xff80 >> more | c >> 6 * more));
	while (more--)
		rp_buf_addc(out, (char)(0x80 | (c >> 6 * more & 0x3f)));
}

/* Only instances of subclasses of str are not compact. */
bool
rp_python_add_string(const struct rp_python *python, uint64_t object, struct rp_buf *out)
{
	enum { COMPACT = 0x20, ASCII = 0x40 };
	unsigned char data[4 * LONGEST_STRING];
	struct rp_python_head head;
	size_t length, width;
	unsigned state;

	if (!rp_python_is(python, object, "str") ||
	    !rp_python_read_head(python, object, RP_PY_STRING_STATE + 1, &head))
		return false;
	state = head.bytes[RP_PY_STRING_STATE];
	width = state >> 2 & 7;
	length = RP_MIN(rp_python_word(&head, RP_PY_SIZE), LONGEST_STRING);
	object +=
	    state & ASCII ? python->layout.object.ascii_data : python->layout.object.compact_data;
	if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    !rp_target_read(&python->target, object, data, length * width))
		return false;
	for (size_t i = 0; i < length; i++) {
		uint32_t c = 0;

		memcpy(&c, data + i * width, width);
		add_character(out, c);
	}
	return true;
}

bool
rp_python_add_bytes(const struct rp_python *python, uint64_t object, struct rp_buf *out)
{
	uint64_t size = rp_target_word(&python->target, object + RP_PY_SIZE);

	if (!rp_python_is(python, object, "bytes") || size > MOST_BYTES ||
	    !rp_target_read(&python->target, object + RP_PY_BYTES_DATA, rp_buf_room(out, size),
	                    size))
		return false;
	out->n += size;
	return true;
}

static size_t
tuple_size(const struct rp_python *python, uint64_t tuple)
{
	uint64_t size = rp_target_word(&python->target, tuple + RP_PY_SIZE);

	return rp_python_is(python, tuple, "tuple") ? RP_MIN(size, MOST_ITEMS) : 0;
}

static uint64_t
item_at(const struct rp_python *python, uint64_t tuple, size_t index)
{
	return rp_target_word(&python->target,
	                      tuple + python->layout.object.tuple_items + index * sizeof(uint64_t));
}

uint64_t
rp_python_tuple_item(const struct rp_python *python, uint64_t tuple, size_t index)
{
	return index < tuple_size(python, tuple) ? item_at(python, tuple, index) : 0;
}

/* TEXT must be ASCII. This takes one read, since many strings are tried. */
static bool
is_text(const struct rp_python *python, uint64_t object, struct rp_str text)
{
	size_t data = python->layout.object.ascii_data;
	struct rp_python_head head;

	return rp_python_read_head(python, object, data + text.n, &head) &&
	       rp_python_word(&head, RP_PY_SIZE) == text.n &&
	       memcmp(head.bytes + data, text.p, text.n) == 0;
}

bool
rp_python_tuple_has(const struct rp_python *python, uint64_t tuple, struct rp_str text)
{
	for (size_t i = tuple_size(python, tuple); i-- > 0;)
		if (is_text(python, item_at(python, tuple, i), text))
			return true;
	return false;
}

/* The entries follow the hash index. They end in a key and a value, and may start with a hash. */
struct entries {
	uint64_t first, count, size;
};

static struct entries
entries_of(const struct rp_python *python, uint64_t keys)
{
	struct rp_python_head head;
	uint64_t slots, width;

	rp_python_read_head(python, keys, 0, &head);
	if (python->layout.minor >= 11)
		return (struct entries){keys + 32 + (UINT64_C(1) << (head.bytes[9] & 63)),
		                        rp_python_word(&head, 24), head.bytes[10] ? 16 : 24};
	slots = rp_python_word(&head, 8);
	width = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
	return (struct entries){keys + 40 + slots * width, rp_python_word(&head, 32), 24};
}

uint64_t
rp_python_dict_get(const struct rp_python *python, uint64_t dict, const char *key)
{
	struct entries entries;

	if (!rp_python_is(python, dict, "dict"))
		return 0;
	entries = entries_of(python, rp_target_word(&python->target, dict + RP_PY_DICT_KEYS));
	for (uint64_t i = RP_MIN(entries.count, MOST_ITEMS); i > 0; i--) {
		uint64_t pair[2];

		if (rp_target_read(&python->target, entries.first + i * entries.size - sizeof(pair),
		                   pair, sizeof(pair)) &&
		    is_text(python, pair[0], rp_str(key)))
			return pair[1];
	}
	return 0;
}
