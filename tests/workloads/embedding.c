/* A program of another name that runs Python, and names libpython's variables as uWSGI does. */
#include <stdio.h>

extern char _PyRuntime[], PyCode_Type[];

int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	if (argc < 2)
		printf("%p %p\n", (void *)_PyRuntime, (void *)PyCode_Type);
	return Py_BytesMain(argc, argv);
}
