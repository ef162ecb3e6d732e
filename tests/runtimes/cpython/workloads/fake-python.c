/* Exports what a CPython of VERSION does, but is none. It prints what a launch has set for it. */
#include "control.h"

#ifndef VERSION
#define VERSION 0x036300f0
#endif

char _PyRuntime[1024] = "xdebugpy", PyCode_Type[1024] = "?";
const unsigned long Py_Version = VERSION;
#if VERSION >= 0x030c0000
const char map_path[] = "/tmp/perf-%d.map";
#endif

void _PyEval_EvalFrameDefault(void);

void _PyEval_EvalFrameDefault(void)
{
	struct control control = { 0 };

	while (keep_going(&control))
		spin(100000);
}

int main(void)
{
	say(getenv("PYTHONPERFSUPPORT") ?: "unset");
	_PyEval_EvalFrameDefault();
	return 0;
}
