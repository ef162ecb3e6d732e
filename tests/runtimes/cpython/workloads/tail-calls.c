/*
 * A stand-in for CPython 3.14 built --with-tail-call-interp, for clang. It has the same native
 * frames, and as much of a heap as the reader needs, which it describes as 3.14 does.
 *
 * outer() loops by itself, then in a C function, and then has that call inner(), which loops too.
 */
#include <pthread.h>
#include <stddef.h>

#include "control.h"

#if __has_attribute(preserve_none)
#define HANDLER __attribute__((preserve_none))
#else
#define HANDLER
#endif
#define DISPATCH(step) __attribute__((musttail)) return handlers[*(step)](frame, step, left)
#define ROUNDS 20000
#define COMPACT_ASCII 0x64
#define OWNED_BY_INTERPRETER 3

enum {
	SET,
	WORK,
	LOOP,
	CALL,
	RETURN
};

struct text {
	uint64_t head[2], length, hash, state;
	char bytes[16];
};

struct code {
	uint64_t count;
	const void *type;
	uint64_t unused[8], first_line;
	const struct text *name, *file;
	const void *lines;
	uint8_t instructions[8];
};

struct frame {
	const struct code *code;
	struct frame *previous;
	const uint8_t *instruction;
	uint64_t owner;
};

struct thread {
	uint64_t unused, next;
	struct frame *frame;
	pthread_t id;
} thread;

struct interpreter {
	uint64_t next;
	struct thread *threads;
} interpreter = { .threads = &thread };

struct runtime {
	uint64_t offsets[64];
	struct interpreter *interpreters;
} _PyRuntime = {
	{ 0x7970677562656478, /* xdebugpy */
	  [5] = offsetof(struct runtime, interpreters), [9] = offsetof(struct interpreter, threads),
	  [24] = offsetof(struct thread, next), [26] = offsetof(struct thread, frame),
	  [27] = offsetof(struct thread, id), [32] = offsetof(struct frame, previous),
	  [34] = offsetof(struct frame, instruction), [36] = offsetof(struct frame, owner),
	  [40] = offsetof(struct code, file), [42] = offsetof(struct code, name),
	  [43] = offsetof(struct code, lines), [44] = offsetof(struct code, first_line),
	  [48] = offsetof(struct code, instructions), [51] = offsetof(struct code, type) },
	&interpreter
};

uint64_t PyCode_Type[32] = { [4] = offsetof(struct code, instructions) };
const unsigned long Py_Version = 0x030e00f0;

#define TEXT(s) (&(const struct text){ { 0 }, sizeof(s) - 1, 0, COMPACT_ASCII, s })
#define CODE(function, ...)                                                          \
	{                                                                            \
		.type = PyCode_Type, .name = TEXT(function), .file = TEXT("app.py"), \
		.instructions = {                                                    \
			__VA_ARGS__                                                  \
		}                                                                    \
	}

static const struct code outer = CODE("outer", SET, WORK, LOOP, CALL, RETURN);
static const struct code inner = CODE("inner", SET, WORK, LOOP, RETURN);
static volatile unsigned total;

typedef HANDLER int handler(struct frame *frame, const uint8_t *step, unsigned left);

static handler *const handlers[RETURN + 1];

int _PyEval_EvalFrameDefault(const struct code *code);
void PyObject_Call(void);

__attribute__((noinline)) void PyObject_Call(void)
{
	for (int i = 0; i < ROUNDS; i++)
		total = total * 31 + 1;
	_PyEval_EvalFrameDefault(&inner);
	KEEP_FRAME();
}

static HANDLER int _TAIL_CALL_SET(struct frame *frame, const uint8_t *step, unsigned left)
{
	left = ROUNDS;
	DISPATCH(step + 1);
}

static HANDLER int _TAIL_CALL_WORK(struct frame *frame, const uint8_t *step, unsigned left)
{
	total = total * 31 + left;
	DISPATCH(step + 1);
}

static HANDLER int _TAIL_CALL_LOOP(struct frame *frame, const uint8_t *step, unsigned left)
{
	step += --left ? -1 : 1;
	DISPATCH(step);
}

static HANDLER int _TAIL_CALL_CALL(struct frame *frame, const uint8_t *step, unsigned left)
{
	PyObject_Call();
	DISPATCH(step + 1);
}

static HANDLER int _TAIL_CALL_RETURN(struct frame *frame, const uint8_t *step, unsigned left)
{
	thread.frame = frame->previous->previous;
	return *step + (int)left;
}

static handler *const handlers[] = { _TAIL_CALL_SET, _TAIL_CALL_WORK, _TAIL_CALL_LOOP,
				     _TAIL_CALL_CALL, _TAIL_CALL_RETURN };

__attribute__((noinline)) int _PyEval_EvalFrameDefault(const struct code *code)
{
	struct frame entry = { .previous = thread.frame, .owner = OWNED_BY_INTERPRETER };
	struct frame frame = { code, &entry, code->instructions };

	thread.frame = &frame;
	return handlers[*code->instructions](&frame, code->instructions, 0);
}

int main(void)
{
	struct control control = { 0 };

	thread.id = pthread_self();
	while (keep_going(&control))
		_PyEval_EvalFrameDefault(&outer);
	return 0;
}
