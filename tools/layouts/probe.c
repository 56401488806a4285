/*
 * Prints one CPython's structure offsets as "member value" lines. generate.py compiles it against
 * that version's own headers; this is the only place that knows how versions differ.
 */
#define Py_BUILD_CORE 1
#include <Python.h>

#define MINOR PY_MINOR_VERSION

#include <frameobject.h>
#include <internal/pycore_pystate.h>
#include <opcode.h>
#include <stddef.h>
#if MINOR >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if MINOR >= 10
#include <internal/pycore_moduleobject.h>
#endif
#if MINOR >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe.h>
#endif

#define VALUE(member, value) printf("%s %ld\n", #member, (long)(value))
#define OFFSET(member, type, field) VALUE(member, offsetof(type, field))

static void print_runtime(void)
{
	OFFSET(frames.runtime_interpreters, _PyRuntimeState, interpreters.head);
	OFFSET(frames.interpreter_next, PyInterpreterState, next);
#if MINOR <= 11
	OFFSET(frames.runtime_current_state, _PyRuntimeState, gilstate.tstate_current);
	OFFSET(frames.runtime_gil, _PyRuntimeState, ceval.gil);
	OFFSET(objects.interpreter_modules, PyInterpreterState, modules);
#else
	OFFSET(frames.interpreter_gil, PyInterpreterState, ceval.gil);
	OFFSET(objects.interpreter_modules, PyInterpreterState, imports.modules);
#endif
#if MINOR <= 10
	OFFSET(frames.interpreter_states, PyInterpreterState, tstate_head);
#else
	OFFSET(frames.interpreter_states, PyInterpreterState, threads.head);
#endif
	OFFSET(frames.gil_holder, struct _gil_runtime_state, last_holder);
	OFFSET(frames.gil_cond, struct _gil_runtime_state, cond);
	VALUE(frames.gil_size, sizeof(struct _gil_runtime_state));
}

static void print_thread_state(void)
{
	OFFSET(frames.state_next, PyThreadState, next);
	OFFSET(frames.state_interpreter, PyThreadState, interp);
	OFFSET(frames.state_thread, PyThreadState, thread_id);
	OFFSET(frames.state_id, PyThreadState, id);
#if MINOR >= 12
	PyThreadState active = {._status.active = 1};
	unsigned status;

	memcpy(&status, &active._status, sizeof(status));
	OFFSET(frames.state_status, PyThreadState, _status);
	VALUE(frames.state_active_mask, status);
#endif
#if MINOR <= 10
	OFFSET(frames.state_frame, PyThreadState, frame);
#elif MINOR <= 12
	OFFSET(frames.state_frame, PyThreadState, cframe);
	VALUE(frames.state_has_cframe, 1);
	OFFSET(frames.cframe_frame, _PyCFrame, current_frame);
#else
	OFFSET(frames.state_frame, PyThreadState, current_frame);
#endif
}

static void print_frame(void)
{
#if MINOR <= 10
	OFFSET(frames.frame_code, PyFrameObject, f_code);
	OFFSET(frames.frame_previous, PyFrameObject, f_back);
	OFFSET(frames.frame_instruction, PyFrameObject, f_lasti);
	VALUE(frames.frame_instruction_unit, MINOR == 10 ? 2 : 1);
	OFFSET(frames.frame_locals, PyFrameObject, f_localsplus);
#else
	OFFSET(frames.frame_previous, _PyInterpreterFrame, previous);
	OFFSET(frames.frame_owner, _PyInterpreterFrame, owner);
	OFFSET(frames.frame_locals, _PyInterpreterFrame, localsplus);
#endif
#if MINOR == 11
	OFFSET(frames.frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
#if MINOR == 11 || MINOR == 12
	OFFSET(frames.frame_code, _PyInterpreterFrame, f_code);
	OFFSET(frames.frame_instruction, _PyInterpreterFrame, prev_instr);
#elif MINOR >= 13
	OFFSET(frames.frame_code, _PyInterpreterFrame, f_executable);
	OFFSET(frames.frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if MINOR >= 14 && defined(Py_GIL_DISABLED)
	OFFSET(frames.frame_bytecode_copy, _PyInterpreterFrame, tlbc_index);
	OFFSET(frames.code_bytecode_copies, PyCodeObject, co_tlbc);
#endif
}

static void print_code(void)
{
	OFFSET(frames.code_file, PyCodeObject, co_filename);
	OFFSET(frames.code_line, PyCodeObject, co_firstlineno);
	OFFSET(frames.code_flags, PyCodeObject, co_flags);
#if MINOR <= 10
	OFFSET(frames.code_name, PyCodeObject, co_name);
	VALUE(frames.code_size, sizeof(PyCodeObject));
#else
	OFFSET(frames.code_name, PyCodeObject, co_qualname);
	OFFSET(frames.code_first_traceable, PyCodeObject, _co_firsttraceable);
	OFFSET(frames.code_bytecode, PyCodeObject, co_code_adaptive);
	OFFSET(frames.code_size, PyCodeObject, co_code_adaptive);
#endif
#if MINOR >= 13
	OFFSET(frames.code_executors, PyCodeObject, co_executors);
#endif
#if MINOR <= 9
	OFFSET(frames.code_line_table, PyCodeObject, co_lnotab);
	puts("line_format LINES_LNOTAB");
#else
	OFFSET(frames.code_line_table, PyCodeObject, co_linetable);
	puts(MINOR == 10 ? "line_format LINES_RANGES" : "line_format LINES_LOCATIONS");
#endif
}

static void print_strings(void)
{
	PyASCIIObject narrow = {.state.kind = 1};
	unsigned state;

	memcpy(&state, &narrow.state, sizeof(state));
	OFFSET(frames.object_type, PyObject, ob_type);
	OFFSET(frames.object_size, PyVarObject, ob_size);
	OFFSET(frames.bytes_data, PyBytesObject, ob_sval);
	OFFSET(frames.string_length, PyASCIIObject, length);
	OFFSET(frames.string_state, PyASCIIObject, state);
	VALUE(frames.string_kind_shift, __builtin_ctz(state));
	VALUE(frames.string_ascii_data, sizeof(PyASCIIObject));
	VALUE(frames.string_compact_data, sizeof(PyCompactUnicodeObject));
}

static void print_types(void)
{
	OFFSET(objects.type_name, PyTypeObject, tp_name);
	OFFSET(objects.type_basic_size, PyTypeObject, tp_basicsize);
	OFFSET(objects.type_dealloc, PyTypeObject, tp_dealloc);
	OFFSET(objects.type_flags, PyTypeObject, tp_flags);
	OFFSET(objects.type_base, PyTypeObject, tp_base);
	OFFSET(objects.type_dict, PyTypeObject, tp_dict);
	OFFSET(objects.type_dict_offset, PyTypeObject, tp_dictoffset);
	OFFSET(objects.type_subclasses, PyTypeObject, tp_subclasses);
	OFFSET(objects.type_call, PyTypeObject, tp_call);
	OFFSET(objects.type_new, PyTypeObject, tp_new);
	OFFSET(objects.type_vectorcall, PyTypeObject, tp_vectorcall);
	OFFSET(objects.type_vectorcall_offset, PyTypeObject, tp_vectorcall_offset);
	OFFSET(objects.type_shared_keys, PyHeapTypeObject, ht_cached_keys);
#if MINOR == 12
	OFFSET(objects.static_type_dict, static_builtin_state, tp_dict);
	OFFSET(objects.static_type_subclasses, static_builtin_state, tp_subclasses);
	VALUE(objects.static_type_size, sizeof(static_builtin_state));
#elif MINOR >= 13
	OFFSET(objects.static_type_dict, managed_static_type_state, tp_dict);
	OFFSET(objects.static_type_subclasses, managed_static_type_state, tp_subclasses);
	VALUE(objects.static_type_size, sizeof(managed_static_type_state));
#endif
}

static void print_callables(void)
{
	OFFSET(objects.function_definition, PyCFunctionObject, m_ml);
	OFFSET(objects.function_self, PyCFunctionObject, m_self);
	OFFSET(objects.function_module, PyCFunctionObject, m_module);
	OFFSET(objects.method_definition, PyMethodDescrObject, d_method);
	OFFSET(objects.wrapper_function, PyWrapperDescrObject, d_wrapped);
	OFFSET(objects.weak_referent, PyWeakReference, wr_object);
	VALUE(objects.header_size, sizeof(PyObject));
}

static void print_dicts(void)
{
	OFFSET(objects.dict_keys, PyDictObject, ma_keys);
	OFFSET(objects.dict_values, PyDictObject, ma_values);
#if MINOR <= 10
	/* The keys are private to dictobject.c here: five words, then the indices. */
	VALUE(objects.keys_size, 8);
	VALUE(objects.keys_count, 32);
	VALUE(objects.keys_indices, 40);
#else
	OFFSET(objects.keys_log2_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
	OFFSET(objects.keys_kind, PyDictKeysObject, dk_kind);
	OFFSET(objects.keys_count, PyDictKeysObject, dk_nentries);
	OFFSET(objects.keys_indices, PyDictKeysObject, dk_indices);
	OFFSET(objects.values_items, PyDictValues, values);
	VALUE(objects.managed_dict_flag, Py_TPFLAGS_MANAGED_DICT);
#endif
#if MINOR == 11
	VALUE(objects.managed_dict, -3 * 8);
	VALUE(objects.managed_values, -4 * 8);
#elif MINOR == 12
	VALUE(objects.managed_dict, -3 * 8);
#elif MINOR >= 13
	VALUE(objects.managed_dict, MANAGED_DICT_OFFSET);
	VALUE(objects.inline_values_flag, Py_TPFLAGS_INLINE_VALUES);
#endif
}

/* Each line: where _Py_DebugOffsets states an offset, and which of our members holds the same. */
static void print_debug_offsets(void)
{
#if MINOR >= 13
#define STATED(member, field) printf("stated %s %zu\n", #member, offsetof(_Py_DebugOffsets, field))
	STATED(frames.runtime_interpreters, runtime_state.interpreters_head);
	STATED(frames.interpreter_next, interpreter_state.next);
	STATED(frames.interpreter_states, interpreter_state.threads_head);
	STATED(frames.interpreter_gil, interpreter_state.ceval_gil);
	STATED(objects.interpreter_modules, interpreter_state.imports_modules);
	STATED(frames.state_next, thread_state.next);
	STATED(frames.state_interpreter, thread_state.interp);
	STATED(frames.state_frame, thread_state.current_frame);
	STATED(frames.state_thread, thread_state.thread_id);
	STATED(frames.state_status, thread_state.status);
	STATED(frames.frame_previous, interpreter_frame.previous);
	STATED(frames.frame_code, interpreter_frame.executable);
	STATED(frames.frame_instruction, interpreter_frame.instr_ptr);
	STATED(frames.frame_locals, interpreter_frame.localsplus);
	STATED(frames.frame_owner, interpreter_frame.owner);
	STATED(frames.code_file, code_object.filename);
	STATED(frames.code_name, code_object.qualname);
	STATED(frames.code_line_table, code_object.linetable);
	STATED(frames.code_line, code_object.firstlineno);
	STATED(frames.code_bytecode, code_object.co_code_adaptive);
	STATED(frames.object_type, pyobject.ob_type);
	STATED(frames.string_state, unicode_object.state);
	STATED(frames.string_ascii_data, unicode_object.asciiobject_size);
#endif
}

int main(void)
{
	VALUE(minor, MINOR);
	VALUE(eval_takes_state, MINOR >= 9);
#ifdef Py_GIL_DISABLED
	VALUE(free_threaded, 1);
#endif
	print_runtime();
	print_thread_state();
	print_frame();
	print_code();
	print_strings();
	print_types();
	print_callables();
	print_dicts();
	print_debug_offsets();
	return 0;
}
