#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Any open can fail for want of descriptors, and then its own cure would mislead. */
static void replace_cure(struct error *error)
{
	char *cause = strstr(error->message, strerror(error->code));

	if (cause)
		snprintf(cause, sizeof(error->message) - (size_t)(cause - error->message), "%s; %s",
			 strerror(error->code),
			 error->code == ENFILE
				 ? "raise fs.file-max"
				 : "raise the hard limit, with ulimit -n or LimitNOFILE=");
}

void error_set(struct error *error, const char *format, ...)
{
	va_list args;

	if (!error)
		return;
	error->code = errno;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	if (error->code == EMFILE || error->code == ENFILE)
		replace_cure(error);
	errno = error->code;
}
