/* Small parsers: `resolve`'s filter, the credentials file, /proc/PID/cgroup, URLs and literals. */
#include "base/redact.h"
#include "export/credentials.h"
#include "fuzz.h"
#include "output/script_filter.h"
#include "proc/cgroup.h"
#include "runtime/runtime.h"
#include "symbolize/literals.h"

static size_t count_lines(const char *text, size_t size)
{
	size_t lines = 0;

	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n' || text[i] == '\r';
	return lines;
}

static void check_script(const uint8_t *data, size_t size)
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
}

/* Nothing may be made up, and nothing may add a line to a request's headers. */
static void check_credentials(const uint8_t *data, size_t size)
{
	CLEANUP(credentials_deinit) struct credentials credentials = { 0 };
	AUTO_CLOSE int file = file_of(data, size);
	AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", file);
	AUTO_FREE char *echo = alloc_printf("%.*s", (int)size, data);
	struct error error;

	if (!credentials_load(&credentials, path, &error))
		return;
	for (size_t i = 0; i < CREDENTIAL_COUNT; i++) {
		const char *value = credentials.values[i];

		CHECK(!value || (*value && strstr(echo, value) && !strpbrk(value, "\r\n")));
	}
	credentials_redact(&credentials, echo);
}

static void check_cgroup(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = alloc_printf("%.*s", (int)size, data);
	AUTO_FREE char *path = cgroup_choose_path(text);

	if (!path)
		return;

	AUTO_FREE char *service = cgroup_service(path);
	AUTO_FREE char *container = cgroup_container_id(path);

	CHECK(strstr(text, path) && !strchr(path, '\n'));
	CHECK(!service || (strstr(path, service) && !strpbrk(service, "/@")));
	CHECK(!container || (strstr(path, container) && strlen(container) == 64));
}

static void check_data(const uint8_t *data, size_t size)
{
	CLEANUP(literals_deinit) struct literals literals = { 0 };
	AUTO_FREE char *text = alloc_printf("%.*s", (int)size, data);
	AUTO_FREE char *name = redact_name(text);
	AUTO_FREE char *path = redact_path(text);
	CLEANUP(name_deinit) struct name parsed = runtime_parse_name(0, text, NAMES_TIDY);
	struct slice pattern = parsed.pattern;

	CHECK(strlen(name) <= strlen(text) && !strncmp(name, path, strlen(path)));
	CHECK(!pattern.length || (size_t)pattern.length <= strlen(pattern.start));
	literals_add_text(&literals, text, strlen(text));
	for (uint32_t i = 0; i < intern_count(&literals.patterns); i++)
		CHECK(strstr(text, intern_data(&literals.patterns, i)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_script(data, size);
	check_credentials(data, size);
	check_cgroup(data, size);
	check_data(data, size);
	return 0;
}
