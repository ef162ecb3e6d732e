/* The output formats, each in a file of its own. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/protobuf.h"

enum format_flag {
	FORMAT_IS_BINARY = 1 << 0,
	FORMAT_COMPARES = 1 << 1,     /* it can show a profile against a base */
	FORMAT_SHOWS_LABELS = 1 << 2, /* and pids */
	/* These cost a recording something, so it gathers them only if they are wanted. */
	FORMAT_USES_HISTORY = 1 << 3,
	FORMAT_USES_VERSIONS = 1 << 4,
	FORMAT_NEEDS_VERSIONS = 1 << 5,
	FORMAT_USES_TIMES = 1 << 6,  /* of samples, or of windows */
	FORMAT_USES_ORDER = 1 << 7,  /* of a recording's samples */
	FORMAT_BUILDS_TREE = 1 << 8, /* which can take many times the profile's memory */
};

struct format {
	const char *name;
	const char *extensions[3]; /* ends with NULL */
	/* Errors are left in the stream. */
	void (*write)(FILE *out, const struct profile *profile);
	/* What a terminal gets instead; or NULL. */
	void (*write_briefly)(FILE *out, const struct profile *profile);
	unsigned flags;
};

extern const struct format format_annotate;
extern const struct format format_cpuprofile;
extern const struct format format_folded;
extern const struct format format_html;
extern const struct format format_labels; /* which -f does not offer */
extern const struct format format_pprof;
extern const struct format format_speedscope;
extern const struct format format_svg;
extern const struct format format_top;

/* These return NULL if there is no such format. */
const struct format *format_by_name(const char *name);
const struct format *format_by_extension(const char *path);

/* For messages: "svg (.svg), folded (.folded, .txt), top". The caller frees it. */
char *format_list(void);

/* Gives pprof in memory. `plain_size`, unless NULL, gets its size before compression. */
struct proto_buffer pprof_encode(const struct profile *profile, size_t *plain_size);
