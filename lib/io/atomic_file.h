/* An output file that takes its name only when it is finished. Failures set errno. */
#ifndef IO_ATOMIC_FILE_H
#define IO_ATOMIC_FILE_H

#include <stdbool.h>

struct rp_target {
	int fd;
	char *path;  /* with links resolved; NULL when writing in place */
	char *draft; /* its name meanwhile, if the file system needs one */
};

bool rp_target_open(struct rp_target *target, const char *path);

/* Closes the file and names it PATH followed by SUFFIX. With SUFFIX NULL, removes it. */
bool rp_target_close(struct rp_target *target, const char *suffix);

#endif
