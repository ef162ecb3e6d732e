/* The filter of `perf script` text. */
#include "fuzz.h"
#include "output/script_filter.h"

static size_t count_lines(const char *text, size_t size)
{
	size_t lines = 0;

	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n' || text[i] == '\r';
	return lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char lines[] = "1000 100 JS:*leaf /a.js:1:1\n2000 ffff odd\x1b\xff (name\n";
	CLEANUP(script_filter_deinit) struct script_filter filter = { NAMES_TIDY };
	AUTO_CLOSE int map = file_of(lines, strlen(lines));
	AUTO_CLOSE int in = file_of(data, size);
	AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", map);
	AUTO_FREE char *text = NULL;
	struct error error;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	CHECK(script_filter_add(&filter, path, 7, &error) &&
	      script_filter_run(&filter, in, out, &error));
	script_filter_report(&filter);
	fclose(out);
	CHECK(count_lines(text, length) == count_lines((const char *)data, size));
	CHECK(filter.named_frames || (length == size && (!size || !memcmp(text, data, size))));
	return 0;
}
