/* Compiled with the headers of one CPython, prints where its row of the table differs from them. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <stddef.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "python/versions.h"

#define AT(ours, type, field) compare(#ours, ours, offsetof(type, field))

static const struct rp_python_layout *row;
static int wrong;

static void
compare(const char *name, size_t ours, size_t theirs)
{
	if (ours != theirs)
		wrong = printf("3.%d: %s is %zu, and should be %zu\n", PY_MINOR_VERSION, name, ours,
		               theirs);
}

static void
check_roots(void)
{
#if PY_MINOR_VERSION >= 13
	AT(row->debug_offsets.interpreters, _Py_DebugOffsets, runtime_state.interpreters_head);
	AT(row->debug_offsets.next, _Py_DebugOffsets, interpreter_state.next);
	AT(row->debug_offsets.threads, _Py_DebugOffsets, interpreter_state.threads_head);
	AT(row->debug_offsets.sysdict, _Py_DebugOffsets, interpreter_state.sysdict);
	AT(RP_PY_DEBUG_VERSION, _Py_DebugOffsets, version);
	AT(RP_PY_DEBUG_FREE_THREADED, _Py_DebugOffsets, free_threaded);
#else
	AT(row->roots.interpreters, _PyRuntimeState, interpreters.head);
	AT(row->roots.next, PyInterpreterState, next);
	AT(row->roots.sysdict, PyInterpreterState, sysdict);
#if PY_MINOR_VERSION >= 11
	AT(row->roots.threads, PyInterpreterState, threads.head);
#else
	AT(row->roots.threads, PyInterpreterState, tstate_head);
#endif
#endif
}

static void
check_threads(void)
{
	AT(row->thread.next, PyThreadState, next);
	AT(row->thread.thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 11
	AT(row->thread.native_thread_id, PyThreadState, native_thread_id);
#else
	AT(row->thread.frame, PyThreadState, frame);
#endif
#if PY_MINOR_VERSION >= 13
	AT(row->thread.frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
	AT(row->thread.cframe, PyThreadState, cframe);
	AT(row->cframe.current_frame, _PyCFrame, current_frame);
	AT(row->cframe.previous, _PyCFrame, previous);
#elif PY_MINOR_VERSION == 10
	AT(row->thread.cframe, PyThreadState, cframe);
	AT(row->cframe.previous, CFrame, previous);
#endif
}

static void
check_frames(void)
{
#if PY_MINOR_VERSION >= 13
	AT(row->frame.code, _PyInterpreterFrame, f_executable);
	AT(row->frame.instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
	AT(row->frame.code, _PyInterpreterFrame, f_code);
	AT(row->frame.instruction, _PyInterpreterFrame, prev_instr);
#else
	AT(row->frame.previous, PyFrameObject, f_back);
	AT(row->frame.code, PyFrameObject, f_code);
	AT(row->frame.instruction, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 11
	AT(row->frame.previous, _PyInterpreterFrame, previous);
	AT(row->frame.in_frame_object, PyFrameObject, f_frame);
#endif
#if PY_MINOR_VERSION >= 12
	AT(row->frame.owner, _PyInterpreterFrame, owner);
#elif PY_MINOR_VERSION == 11
	AT(row->frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
}

static void
check_code(void)
{
	AT(row->code.flags, PyCodeObject, co_flags);
	AT(row->code.names, PyCodeObject, co_names);
	AT(row->code.first_line, PyCodeObject, co_firstlineno);
	AT(row->code.filename, PyCodeObject, co_filename);
	AT(row->code.name, PyCodeObject, co_name);
#if PY_MINOR_VERSION >= 10
	AT(row->code.line_table, PyCodeObject, co_linetable);
#else
	AT(row->code.line_table, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 11
	AT(row->code.bytecode, PyCodeObject, co_code_adaptive);
	AT(row->code.first_traceable, PyCodeObject, _co_firsttraceable);
#else
	AT(row->code.bytecode, PyCodeObject, co_code);
#endif
}

static void
check_objects(void)
{
	compare("row->object.ascii_data", row->object.ascii_data, sizeof(PyASCIIObject));
	compare("row->object.compact_data", row->object.compact_data,
	        sizeof(PyCompactUnicodeObject));
	AT(row->object.tuple_items, PyTupleObject, ob_item);
	AT(row->object.traceback, PyBaseExceptionObject, traceback);
	AT(RP_PY_TYPE, PyObject, ob_type);
	AT(RP_PY_SIZE, PyVarObject, ob_size);
	AT(RP_PY_TYPE_NAME, PyTypeObject, tp_name);
	AT(RP_PY_STRING_STATE, PyASCIIObject, state);
	AT(RP_PY_BYTES_DATA, PyBytesObject, ob_sval);
	AT(RP_PY_DICT_KEYS, PyDictObject, ma_keys);
	AT(RP_PY_EXCEPTION_ARGS, PyBaseExceptionObject, args);
	AT(RP_PY_TRACEBACK_NEXT, PyTracebackObject, tb_next);
	AT(RP_PY_TRACEBACK_FRAME, PyTracebackObject, tb_frame);
	AT(RP_PY_TRACEBACK_LASTI, PyTracebackObject, tb_lasti);
}

int
main(void)
{
	static const struct rp_python_layout none;

	row = rp_python_layout_of(PY_MINOR_VERSION);
	row = row ? row : &none;
	check_roots();
	check_threads();
	check_frames();
	check_code();
	check_objects();
	return wrong != 0;
}
