/* Tells the libraries that come with the system, the compiler and MPI from the user's code. */
#ifndef CALLTREE_SYSTEM_CODE_H
#define CALLTREE_SYSTEM_CODE_H

#include <rankpipe/str.h>

enum rp_code_owner {
	RP_USER_CODE,
	RP_LANGUAGE_RUNTIME, /* the C library too */
	RP_THREAD_RUNTIME,   /* OpenMP's */
	RP_MPI_LIBRARY,      /* and the drivers under it */
	RP_PROBE_CODE
};

/* MODULE is the name of a file, with or without its directory. */
enum rp_code_owner rp_code_owner_of(struct rp_str module);

bool rp_is_python_interpreter(struct rp_str module);

#endif
