/* Prints where one CPython's own headers put what its reader needs, in the reader's terms. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SHOW(name, value) printf("%s %zu\n", #name, (size_t)(value))
#define FIELD(name, type, member) SHOW(name, offsetof(type, member))

static void show_threads(void)
{
	FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
	FIELD(interpreter_next, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
	FIELD(interpreter_threads, PyInterpreterState, threads.head);
#else
	FIELD(interpreter_threads, PyInterpreterState, tstate_head);
#endif
	FIELD(thread_next, PyThreadState, next);
	FIELD(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
	FIELD(thread_frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
	FIELD(thread_frame, PyThreadState, cframe);
	FIELD(cframe_frame, _PyCFrame, current_frame);
	FIELD(cframe_previous, _PyCFrame, previous);
#else
	FIELD(thread_frame, PyThreadState, frame);
#endif
}

static void show_frames(void)
{
#if PY_MINOR_VERSION >= 13
	FIELD(frame_code, _PyInterpreterFrame, f_executable);
	FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
	FIELD(frame_code, _PyInterpreterFrame, f_code);
	FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	FIELD(frame_code, PyFrameObject, f_code);
	FIELD(frame_instruction, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 11
	FIELD(frame_previous, _PyInterpreterFrame, previous);
#else
	FIELD(frame_previous, PyFrameObject, f_back);
	FIELD(frame_generator, PyFrameObject, f_gen);
#endif
#if PY_MINOR_VERSION >= 12
	FIELD(frame_entry, _PyInterpreterFrame, owner);
#elif PY_MINOR_VERSION == 11
	FIELD(frame_entry, _PyInterpreterFrame, is_entry);
	_Static_assert(offsetof(_PyInterpreterFrame, owner) ==
				       offsetof(_PyInterpreterFrame, is_entry) + 1 &&
			       FRAME_OWNED_BY_GENERATOR == 1,
		       "the owner follows");
#elif PY_MINOR_VERSION == 10
	FIELD(frame_saved_stack, PyFrameObject, f_stackdepth);
#else
	FIELD(frame_saved_stack, PyFrameObject, f_stacktop);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	FIELD(frame_copy, _PyInterpreterFrame, tlbc_index);
	FIELD(code_copies, PyCodeObject, co_tlbc);
#endif
}

#if PY_MINOR_VERSION >= 12
_Static_assert(offsetof(PyCodeObject, co_linetable) - offsetof(PyCodeObject, co_version) < 80,
	       "the serial number is among the words that are hashed");
_Static_assert(FRAME_OWNED_BY_FRAME_OBJECT == 2, "higher owners mark an entry");
#endif

static void show_code(void)
{
	FIELD(code_file, PyCodeObject, co_filename);
	FIELD(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 11
	FIELD(code_name, PyCodeObject, co_qualname);
	FIELD(code_instructions, PyCodeObject, co_code_adaptive);
#else
	FIELD(code_name, PyCodeObject, co_name);
	FIELD(code_bytecode, PyCodeObject, co_code);
#endif
#if PY_MINOR_VERSION >= 10
	FIELD(code_lines, PyCodeObject, co_linetable);
#else
	FIELD(code_lines, PyCodeObject, co_lnotab);
#endif
}

static void show_objects(void)
{
	PyASCIIObject text = { .state.kind = 1 };
	uint32_t state;

	memcpy(&state, &text.state, sizeof(state));
	FIELD(object_type, PyObject, ob_type);
	FIELD(object_length, PyVarObject, ob_size);
	FIELD(object_length, PyASCIIObject, length);
	FIELD(type_name, PyTypeObject, tp_name);
	FIELD(text_state, PyASCIIObject, state);
	SHOW(text_kind_bit, __builtin_ctz(state));
	SHOW(text_ascii_size, sizeof(PyASCIIObject));
	SHOW(text_compact_size, sizeof(PyCompactUnicodeObject));
	FIELD(bytes_data, PyBytesObject, ob_sval);
	FIELD(type_flags, PyTypeObject, tp_flags);
}

static void show_generators(void)
{
	FIELD(generator_caller, PyCoroObject, cr_exc_state.previous_item);
	FIELD(generator_caller, PyAsyncGenObject, ag_exc_state.previous_item);
#if PY_MINOR_VERSION >= 11
	FIELD(generator_frame, PyCoroObject, cr_iframe);
	FIELD(generator_state, PyCoroObject, cr_frame_state);
	SHOW(state_created, (uint8_t)FRAME_CREATED);
	SHOW(state_running, (uint8_t)FRAME_EXECUTING);
	FIELD(frame_values, _PyInterpreterFrame, localsplus);
	FIELD(frame_object_frame, PyFrameObject, f_frame);
#else
	FIELD(generator_frame, PyCoroObject, cr_frame);
#endif
#if PY_MINOR_VERSION >= 14
	FIELD(frame_top, _PyInterpreterFrame, stackpointer);
#elif PY_MINOR_VERSION >= 11
	FIELD(frame_top, _PyInterpreterFrame, stacktop);
#elif PY_MINOR_VERSION == 10
	FIELD(frame_values, PyFrameObject, f_valuestack);
#endif
}

static void show_containers(void)
{
#if PY_MINOR_VERSION >= 12
	FIELD(interpreter_modules, PyInterpreterState, imports.modules);
#else
	FIELD(interpreter_modules, PyInterpreterState, modules);
#endif
	FIELD(type_subclasses, PyTypeObject, tp_subclasses);
	FIELD(function_globals, PyFunctionObject, func_globals);
	FIELD(function_closure, PyFunctionObject, func_closure);
	FIELD(method_self, PyMethodObject, im_self);
	FIELD(method_self, PyCFunctionObject, m_self);
	FIELD(tuple_items, PyTupleObject, ob_item);
	FIELD(list_items, PyListObject, ob_item);
	FIELD(dict_keys, PyDictObject, ma_keys);
	FIELD(dict_values, PyDictObject, ma_values);
	FIELD(set_mask, PySetObject, mask);
	FIELD(set_table, PySetObject, table);
	/* Each of these is the first word after the head. */
	FIELD(object_length, PyDictObject, ma_used);
	FIELD(object_length, PyCellObject, ob_ref);
	FIELD(object_length, PyWeakReference, wr_object);
}

int main(void)
{
	SHOW(minor, PY_MINOR_VERSION);
	show_threads();
	show_frames();
	show_code();
	show_objects();
	show_generators();
	show_containers();
	return 0;
}
