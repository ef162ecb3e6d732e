/* A program of another name that loads Ruby late, as an editor's plugin does. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
	void *ruby = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	void (*init_stack)(void *) = dlsym(ruby, "ruby_init_stack");
	void (*init)(void) = dlsym(ruby, "ruby_init");
	void *(*options)(int, char **) = dlsym(ruby, "ruby_options");
	int (*run)(void *) = dlsym(ruby, "ruby_run_node");

	init_stack(&ruby);
	init();
	return run(options(argc - 1, argv + 1));
}
