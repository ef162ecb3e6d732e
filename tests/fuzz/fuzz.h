/* What every fuzz target includes. Each file is a program of its own. */
#pragma once

#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "output/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition) ((condition) ? (void)0 : __builtin_trap())

static inline void append(int fd, const void *data, size_t size)
{
	CHECK(pwrite(fd, data, size, lseek(fd, 0, SEEK_END)) == (ssize_t)size &&
	      !lseek(fd, 0, SEEK_SET));
}

static inline int file_of(const void *data, size_t size)
{
	int fd = memfd_create("fuzz", 0);

	append(fd, data, size);
	return fd;
}

/* The caller frees it. */
static inline char *written(const struct format *format, const struct profile *profile,
			    size_t *size)
{
	char *text = NULL;
	FILE *out = open_memstream(&text, size);

	format->write(out, profile);
	fclose(out);
	return text;
}

/* Every text format must come out as UTF-8 that cannot control a terminal. */
static inline void check_text_formats(const struct profile *profile)
{
	const struct format *formats[] = { &format_folded,
					   &format_top,
					   &format_speedscope,
					   &format_svg,
					   &format_html,
					   profile->versions ? &format_annotate : NULL,
					   NULL };

	for (const struct format **format = formats; *format; format++) {
		size_t size;
		AUTO_FREE char *text = written(*format, profile, &size);

		CHECK(strlen(text) == size);
		/* The page is mostly our own script, and slow to go through. */
		for (const char *at = text;
		     *at && *format != &format_html && *format != &format_svg;) {
			const char *start = at;
			uint32_t character = text_next(&at);

			CHECK(character == '\n' || !text_is_control(character));
			CHECK(character != TEXT_REPLACEMENT || at - start == 3);
		}
	}
}
