#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void alloc_fail(void)
{
	fputs("jitprof: out of memory\n", stderr);
	abort();
}

static void *checked(void *memory)
{
	if (!memory)
		alloc_fail();
	return memory;
}

void *alloc_bytes(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *alloc_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *alloc_aligned(size_t size, size_t alignment)
{
	return checked(aligned_alloc(alignment, size));
}

void *alloc_resize(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

void *alloc_copy(const void *data, size_t size)
{
	void *copy = alloc_bytes(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *alloc_string(const char *text)
{
	return text ? alloc_copy(text, strlen(text) + 1) : NULL;
}

char *alloc_printf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}
