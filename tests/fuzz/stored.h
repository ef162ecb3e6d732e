/* What the targets for stored profiles share. */
#pragma once

#include "fuzz.h"
#include "input/input.h"

/* Whatever is read must survive a trip through our own pprof. */
static inline void check_stored(const uint8_t *data, size_t size, bool is_pprof)
{
	CLEANUP(profile_deinit) struct profile first;
	CLEANUP(profile_deinit) struct profile second;
	struct error error;

	profile_init(&first);
	profile_init(&second);
	if (!input_read(&(struct input){ &first, "fuzz", is_pprof, true }, file_of(data, size),
			&error))
		return;
	check_text_formats(&first);

	AUTO_FREE char *packed = written(&format_pprof, &first, &size);

	CHECK(input_read(&(struct input){ &second, "again", true }, file_of(packed, size), &error));
	CHECK(first.samples == second.samples);
}
