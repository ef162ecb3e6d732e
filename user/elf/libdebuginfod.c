#include "elf/libdebuginfod.h"

#include <dlfcn.h>
#include <stddef.h>

#define FIND(name) is_whole &= (library->name = dlsym(handle, "debuginfod_" #name)) != NULL;

bool libdebuginfod_load(struct libdebuginfod *library, struct error *error)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_GLOBAL);
	bool is_whole = true;

	if (!handle)
		return error_fail(error, "DEBUGINFOD_URLS needs libdebuginfod: %s; install it",
				  dlerror());
	LIBDEBUGINFOD_FUNCTIONS(FIND)
	return is_whole ||
	       error_fail(error, "this libdebuginfod is too old; install 0.179 or later");
}

void *libdebuginfod_user_data(debuginfod_client *client)
{
	__typeof__(debuginfod_get_user_data) *get = dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");

	return get(client);
}
