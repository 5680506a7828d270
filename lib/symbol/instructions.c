/* Recognises calls and the first instructions of functions on x86-64. */
#include <string.h>

#include "symbol/instructions.h"

enum { LONGEST_CALL = 7, PROLOGUE = 64, CALL_RELATIVE = 0xe8, CALL_OR_JUMP = 0xff };

static bool
read_all(const struct rp_target *memory, uint64_t address, void *to, size_t size)
{
	return memory->read(memory->context, address, to, size) == size;
}

static uint64_t
signed32(const unsigned char *bytes)
{
	int32_t number;

	memcpy(&number, bytes, sizeof(number));
	return (uint64_t)(int64_t)number;
}

static size_t
endbr_length(const unsigned char *code)
{
	return memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
}

/* A stub of the linkage table jumps to the address in a slot. */
static uint64_t
past_stub(const struct rp_target *memory, uint64_t callee)
{
	unsigned char code[11];
	size_t at;

	if (!read_all(memory, callee, code, sizeof(code)))
		return 0;
	at = endbr_length(code);
	at += code[at] == 0xf2; /* bnd */
	if (code[at] == CALL_OR_JUMP && code[at + 1] == 0x25 &&
	    !read_all(memory, callee + at + 6 + signed32(code + at + 2), &callee, sizeof(callee)))
		return 0;
	return callee;
}

/* The length of an indirect call whose operand starts at MODRM, or 0 if that is no call. */
static size_t
indirect_call_length(const unsigned char *modrm)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7;
	bool has_index = mode != 3 && base == 4;

	if ((*modrm >> 3 & 7) != 2)
		return 0;
	if (has_index)
		base = modrm[1] & 7;
	return 2 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

bool
rp_follows_call(const struct rp_target *memory, uint64_t address, uint64_t *callee)
{
	unsigned char code[LONGEST_CALL + 1] = {0};
	const unsigned char *end = code + LONGEST_CALL;

	*callee = 0;
#ifndef __x86_64__
	return address % 4 == 0;
#endif
	if (!read_all(memory, address - LONGEST_CALL, code, LONGEST_CALL))
		return false;
	if (end[-5] == CALL_RELATIVE && (*callee = past_stub(memory, address + signed32(end - 4))))
		return true;
	for (size_t length = 2; length <= LONGEST_CALL; length++)
		if (*(end - length) == CALL_OR_JUMP &&
		    indirect_call_length(end - length + 1) == length)
			return true;
	return false;
}

uint64_t
rp_least_frame_size(const struct rp_target *memory, uint64_t start)
{
	unsigned char code[PROLOGUE + 8];
	uint64_t size = 0;

#ifndef __x86_64__
	return 0;
#endif
	if (!start || !read_all(memory, start, code, sizeof(code)))
		return 0;
	for (const unsigned char *at = code + endbr_length(code); at < code + PROLOGUE;) {
		bool extended = *at == 0x41;

		if ((at[extended] & 0xf8) == 0x50) { /* push */
			size += 8;
			at += 1 + extended;
		} else if ((at[0] & 0xf0) == 0x40 && at[1] == 0x89 && at[2] >= 0xc0) {
			at += 3; /* mov, from register to register */
		} else if (at[0] == 0x89 && at[1] >= 0xc0) {
			at += 2;
		} else if (memcmp(at, "\x48\x83\xec", 3) == 0) { /* sub from rsp */
			return size + (at[3] < 0x80 ? at[3] : 0);
		} else if (memcmp(at, "\x48\x81\xec", 3) == 0) {
			return size + (at[6] < 0x80 ? signed32(at + 3) : 0);
		} else {
			break;
		}
	}
	return size;
}
