#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, const char *format, ...)
{
	va_list args;

	error->code = errno;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
}
