/* Erlang's BEAM. */
#include <glob.h>

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"
#include "runtimes/erlang/name.h"
#include "runtimes/erlang/runtime.h"

#define FLAGS "ERL_FLAGS"
#define SIGN "/jit-%"
#define NEEDS "OTP 24 or later, built with its JIT"

/* An emulator from before OTP 24, or built without the JIT, exits when it sees the flag. */
static bool emulator_would_refuse(const struct launch_plan *plan)
{
	AUTO_FREE char *erl = probe_find(plan, "erl");
	AUTO_FREE char *script = erl ? realpath(erl, NULL) : NULL;
	CLEANUP(globfree) glob_t found = { 0 };

	if (!script)
		return false;

	AUTO_FREE char *pattern = alloc_printf("%.*s../erts-*/bin/beam.smp",
					       (int)(text_basename(script) - script), script);
	AUTO_CLOSE int emulator =
		glob(pattern, 0, NULL, &found)
			? -1
			: file_open_regular(found.gl_pathv[found.gl_pathc - 1], NULL);

	return emulator >= 0 && !file_find(emulator, 0, SIGN, strlen(SIGN));
}

static void prepare_launch(struct launch_plan *plan)
{
	if (launch_mentions(plan, FLAGS, "+JPperf"))
		return;
	if (emulator_would_refuse(plan))
		launch_remark(plan,
			      "Erlang functions are unnamed, because the erl on PATH has no JIT; "
			      "use " NEEDS);
	else
		launch_append(plan, FLAGS, " ", "+JPperf dump");
}

const struct runtime runtime_erlang = {
	.name = "Erlang",
	.id = "erlang",
	.files = { "beam.smp", "beam.*.smp" },
	.syntax = { .programs = LIST("beam.smp", "beam.*.smp"), .find_app = erlang_find_app },
	.reader = &erlang_reader,
	.parse_logged_name = erlang_parse_logged_name,
	.prepare_launch = prepare_launch,
	.leftovers = { { "/tmp", "jit-", ".dump", { "JPperf true", "JPperf fp" } } },
	.restart = { FLAGS, "+JPperf true", " ", .needs = NEEDS, .sign = SIGN },
	.signs = { .routines = "\\$?global::", .collectors = "erts_garbage_collect" },
};
