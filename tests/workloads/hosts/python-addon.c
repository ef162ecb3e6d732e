/* A Node addon that runs hot.py as it is loaded. */
#include <dlfcn.h>

__attribute__((constructor)) static void run_python(void)
{
	void *python = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);

	((void (*)(void))dlsym(python, "Py_Initialize"))();
	((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))("import hot; hot.serve()");
}
