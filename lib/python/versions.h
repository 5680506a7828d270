/* Where each version of CPython keeps what we read. All offsets are for 64-bit builds. */
#ifndef PYTHON_VERSIONS_H
#define PYTHON_VERSIONS_H

#include <stdint.h>

/* How a thread's frames hang together, and how they are tied to the C stack. */
enum rp_python_linkage {
	RP_FRAME_OBJECTS, /* one call of the evaluation loop for each frame */
	RP_ENTRY_FLAG,    /* a frame that began such a call says so */
	RP_ENTRY_FRAMES,  /* such a call has a frame of its own, on the C stack */
};

enum rp_python_line_format { RP_LNOTAB, RP_LINE_RANGES, RP_LOCATIONS };

/* The names are those of CPython's headers. A field that a version lacks is 0. */
struct rp_python_layout {
	int minor;
	enum rp_python_linkage linkage;
	enum rp_python_line_format line_format;
	int instruction_unit; /* the bytes that f_lasti counts in; 0 where it is a pointer */

	struct rp_python_roots {
		uint16_t interpreters, next, threads, sysdict;
	} roots; /* the first is in _PyRuntimeState, the others in PyInterpreterState */
	struct rp_python_roots debug_offsets; /* where _PyRuntimeState tells the roots itself */
	struct {
		uint16_t next, thread_id, native_thread_id, frame, cframe;
	} thread;
	struct {
		uint16_t current_frame, previous;
	} cframe;
	struct {
		uint16_t previous, code, instruction, is_entry, owner, in_frame_object;
	} frame;
	struct {
		uint16_t flags, names, first_line, filename, name, line_table;
		uint16_t bytecode, first_traceable;
	} code;
	struct {
		uint16_t ascii_data, compact_data, tuple_items, traceback;
	} object;
};

/* The layout of CPython 3.MINOR, or NULL. */
const struct rp_python_layout *rp_python_layout_of(int minor);

/* The minor numbers of the first and the last version in the table. */
void rp_python_known_versions(int *first, int *last);

/* These have not moved since 3.9. */
enum {
	RP_PY_TYPE = 8,       /* PyObject.ob_type */
	RP_PY_SIZE = 16,      /* PyVarObject.ob_size, and the length of a string */
	RP_PY_TYPE_NAME = 24, /* PyTypeObject.tp_name */
	RP_PY_STRING_STATE = 32,
	RP_PY_BYTES_DATA = 32,
	RP_PY_DICT_KEYS = 32,
	RP_PY_EXCEPTION_ARGS = 24,
	RP_PY_TRACEBACK_NEXT = 16,
	RP_PY_TRACEBACK_FRAME = 24,
	RP_PY_TRACEBACK_LASTI = 32,
	RP_PY_DEBUG_VERSION = 8, /* in _PyRuntimeState, after the cookie "xdebugpy" */
	RP_PY_DEBUG_FREE_THREADED = 16,
	RP_PY_FIRST_ENTRY_OWNER = 3, /* from this owner on, a frame runs no Python code */
	RP_PY_FUNCTION = 0x1,        /* in co_flags; the code of a module or class lacks it */
	RP_PY_RESUMABLE = 0x2a0,     /* the co_flags of generators and coroutines */
	RP_PY_HEAD_SIZE = 256,       /* holds all the fields above of any one struct */
};

#endif
