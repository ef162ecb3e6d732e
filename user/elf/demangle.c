#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/alloc.h"

struct sink {
	char text[16384];
	size_t length;
	jmp_buf full;
};

/* Back references let a short symbol expand without end, and libiberty cannot be told to stop. */
static void append(const char *text, size_t length, void *context)
{
	struct sink *sink = context;

	if (length >= sizeof(sink->text) - sink->length)
		longjmp(sink->full, 1);
	memcpy(sink->text + sink->length, text, length);
	sink->length += length;
}

char *demangle(const char *symbol)
{
	struct sink sink;

	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return alloc_string(symbol);
	if (setjmp(sink.full))
		return alloc_string(symbol);

	/* Rust goes first, because its older scheme is also valid C++. */
	sink.length = 0;
	if (!rust_demangle_callback(symbol, DMGL_NO_OPTS, append, &sink)) {
		sink.length = 0;
		if (!cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, &sink))
			return alloc_string(symbol);
	}
	sink.text[sink.length] = '\0';
	return alloc_string(sink.text);
}
