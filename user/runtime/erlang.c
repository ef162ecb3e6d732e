/* Erlang's BEAM. */
#include <glob.h>

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"

#define FLAGS "ERL_FLAGS"
#define PROLOGUE "-CodeInfoPrologue"

/* MODULE:NAME/ARITY, after a "$" in the map. */
static bool tidy(const char *raw, struct name *name)
{
	raw += *raw == '$';

	size_t length = strlen(raw) - (text_ends_with(raw, PROLOGUE) ? strlen(PROLOGUE) : 0);

	name->function = alloc_printf("%.*s", (int)length, raw);
	return true;
}

static bool contains(const char *path, const char *text)
{
	struct error error;
	AUTO_CLOSE int fd = file_open_regular(path, &error);
	size_t length = strlen(text), size;
	char chunk[64 * KIB];

	for (uint64_t offset = 0;
	     (size = file_read_some(fd, offset, chunk, sizeof(chunk))) > length;
	     offset += size - length)
		if (memmem(chunk, size, text, length))
			return true;
	return false;
}

/* An emulator from before OTP 24, or built without the JIT, exits when it sees the flag. */
static bool emulator_would_refuse(const struct launch_plan *plan)
{
	AUTO_FREE char *erl = probe_find(plan, "erl");
	AUTO_FREE char *script = erl ? realpath(erl, NULL) : NULL;
	glob_t found;

	if (!script)
		return false;

	AUTO_FREE char *pattern = alloc_printf("%.*s../erts-*/bin/beam.smp",
					       (int)(text_basename(script) - script), script);
	bool refuses = !glob(pattern, 0, NULL, &found) &&
		       !contains(found.gl_pathv[found.gl_pathc - 1], "/tmp/jit-") &&
		       !contains(found.gl_pathv[found.gl_pathc - 1], "%s/jit-");

	globfree(&found);
	return refuses;
}

static void prepare_launch(struct launch_plan *plan)
{
	if (launch_mentions(plan, FLAGS, "+JPperf"))
		return;
	if (emulator_would_refuse(plan))
		launch_remark(plan,
			      "Erlang functions are unnamed, because the erl on PATH has no JIT; "
			      "use OTP 24 or later");
	else
		launch_append(plan, FLAGS, " ", "+JPperf dump");
}

const struct runtime runtime_erlang = {
	.name = "Erlang",
	.id = "erlang",
	.files = { "beam.smp", "beam.*.smp" },
	.tidy = tidy,
	.prepare_launch = prepare_launch,
	.leftovers = { { "/tmp", "jit-", ".dump", { "JPperf true", "JPperf fp" } } },
	.restart = { FLAGS, "+JPperf true", " ", .needs = "OTP 24 or later" },
};
