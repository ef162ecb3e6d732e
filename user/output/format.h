/* The output formats, each in a file of its own. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct format {
	const char *name;
	const char *extensions[3]; /* ends with NULL */
	/* Errors are left in the stream. */
	void (*write)(FILE *out, const struct profile *profile);
};

extern const struct format format_folded;
extern const struct format format_svg;
extern const struct format format_top;

/* These return NULL if there is no such format. */
const struct format *format_by_name(const char *name);
const struct format *format_by_extension(const char *path);

/* For messages: "folded (.folded, .txt), svg (.svg), top". The caller frees it. */
char *format_list(void);
