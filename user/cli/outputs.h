/* From -o and -f to open destinations, and from a finished profile to each of them. */
#pragma once

#include "output/destination.h"

/* A zeroed one is empty. */
struct outputs {
	ARRAY(const char *) paths;
	const struct format *format; /* from -f */
	bool is_stdout_taken;	     /* by a launched command */
	bool is_from_files;	     /* the profile is read, not recorded */
	bool has_no_code;
	bool compares;
	bool wants_table; /* on stdout, unless a file gets it */
	ARRAY(struct destination) destinations;
};

void outputs_deinit(struct outputs *outputs);

/* These exit on wrong usage. */
void outputs_set_format(struct outputs *outputs, const char *name);
bool outputs_open(struct outputs *outputs, struct error *error);
/* Standard output, for one profile after another. */
struct destination *outputs_open_stream(struct outputs *outputs, struct error *error);

/* Whether any open destination's format has any of the flags. */
bool outputs_have(const struct outputs *outputs, unsigned flags);

/* If an output fails, a recording is saved elsewhere. Returns whether all succeeded. */
bool outputs_write(struct outputs *outputs, const struct profile *profile);
