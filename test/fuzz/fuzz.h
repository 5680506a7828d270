/* What libFuzzer calls, and what its targets share. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <fcntl.h>
#include <unistd.h>

#include "../unit/check.h"
#include "base/file.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t size);

static inline bool
has_control_bytes(struct rp_str text)
{
	for (size_t i = 0; i < text.n; i++)
		if (((unsigned char)text.p[i] < ' ' && text.p[i] != '\t' && text.p[i] != '\n') ||
		    text.p[i] == '\x7f')
			return true;
	return false;
}

#endif
