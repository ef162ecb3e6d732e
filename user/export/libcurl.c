#include "export/libcurl.h"

#include <dlfcn.h>

#define FIND(name) is_whole &= (libcurl->name = dlsym(library, "curl_" #name)) != NULL;

bool libcurl_load(struct libcurl *libcurl, struct error *error)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW);
	bool is_whole = true;

	if (!library)
		return error_fail(error, "--push needs libcurl: %s; install libcurl4", dlerror());
	LIBCURL_FUNCTIONS(FIND)
	return is_whole ||
	       error_fail(error, "this libcurl is too old for --push; install 7.66 or later");
}
