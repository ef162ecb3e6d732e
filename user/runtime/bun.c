/* Bun. Some versions abort when asked for a dump, so it is never asked: the user must decide. */
#include <string.h>

#include "base/text.h"
#include "runtime/runtime.h"

#define SWITCH "BUN_JSC_useJITDump"
#define VERSIONS "Bun 1.5 or later; 1.3 aborts"

/* JSC-TIER: NAME#HASH */
static bool tidy(const char *raw, struct name *name)
{
	const char *tier = text_after(raw, "JSC-"), *colon = strstr(raw, ": ");

	if (!tier || !colon)
		return false;
	/* The hash is of the source, and is all that tells anonymous functions apart. */
	const char *function = colon + 2, *hash = strrchr(function, '#');

	name->function = hash && hash > function
				 ? alloc_printf("%.*s", (int)(hash - function), function)
				 : alloc_string(function);
	name->tier = slice_between(tier, colon);
	return true;
}

static void prepare_launch(struct launch_plan *plan)
{
	if (!launch_get(plan, SWITCH))
		launch_remark(plan, "Bun's functions are unnamed; set " SWITCH "=1 (" VERSIONS ")");
}

const struct runtime runtime_bun = {
	.name = "Bun",
	.id = "bun",
	.files = { "bun" },
	.tidy = tidy,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.restart = { SWITCH, "1", .needs = VERSIONS },
};
