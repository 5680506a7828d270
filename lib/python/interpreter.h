/* What the files of this folder know about an interpreter that has been found. */
#ifndef PYTHON_INTERPRETER_H
#define PYTHON_INTERPRETER_H

#include "python/code_object.h"
#include "python/python.h"
#include "python/versions.h"

struct rp_python_frame {
	struct rp_python_code code; /* as it was when the frame was read */
	uint64_t instruction;       /* as the frame holds it; see instruction_unit */
	uint64_t c_stack;           /* an address in the native frame that evaluates it, or 0 */
};

struct rp_python {
	struct rp_target target;
	struct rp_python_layout layout; /* with its roots filled in */
	uint64_t runtime;               /* the address of _PyRuntime */
	uint64_t start, end;            /* of the file in memory */
	uint64_t eval_start, eval_end;  /* of _PyEval_EvalFrameDefault */
	bool shares_file;               /* the file is an application that has Python linked in */

	pid_t pid;              /* of a live process, or 0 */
	bool has_own_pids;      /* it runs in another PID namespace */
	int64_t sources_before; /* a source file that is newer than this is not the one that runs */

	struct rp_table *locations; /* see locations.h */
	struct rp_arena arena;
};

#endif
