/* Exports what a CPython of VERSION does, but is none. It prints what a launch has set for it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION 0x036300f0
#endif

char _PyRuntime[1024] = "xdebugpy", PyCode_Type[1024] = "?";
const unsigned long Py_Version = VERSION;

void _PyEval_EvalFrameDefault(void);

void _PyEval_EvalFrameDefault(void)
{
	const char *value = getenv("PYTHONPERFSUPPORT");

	printf("%s\nready\n", value ? value : "unset");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "--version"))
		return printf("Python 3.%lu.0\n", Py_Version >> 16 & 0xff) < 0;
	_PyEval_EvalFrameDefault();
	return getchar() != EOF;
}
