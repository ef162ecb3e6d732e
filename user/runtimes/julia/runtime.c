/* Julia, which writes its dump through LLVM. */
#include <ctype.h>

#include <string.h>

#include "base/text.h"
#include "runtime/runtime.h"

#define SWITCH "ENABLE_JITPROFILING"

/* julia_NAME_N or japi1_NAME_N. A jfptr_NAME_N is the wrapper that calls one of those. */
static bool parse_name(const char *raw, struct name *name)
{
	const char *function = strchr(raw, '_'), *serial = strrchr(raw, '_');

	if (function == serial || !isdigit((unsigned char)serial[1]))
		return false;
	function = text_after(raw, "julia_") || text_after(raw, "japi") ? function + 1 : raw;
	name->function = alloc_printf("%.*s", (int)(serial - function), function);
	return true;
}

static void prepare_launch(struct launch_plan *plan)
{
	if (launch_get(plan, SWITCH))
		return;
	launch_default(plan, SWITCH, "1");
	launch_default(plan, "JITDUMPDIR", plan->scratch);
}

const struct runtime runtime_julia = {
	.name = "Julia",
	.id = "julia",
	.files = { "libjulia.so*" },
	.parse_logged_name = parse_name,
	.prepare_launch = prepare_launch,
	.restart = { SWITCH, "1" },
	.syntax = {
		.programs = LIST("julia"),
		.without_app = LIST("--ev*", "--pri*"),
		.before_app = LIST("--"),
		.with_value = LIST("-[tpJ]", "--threads", "--procs", "--sysimage"),
		.alone = LIST("--*=*", "-[tpJ]?*", "-[Og][0-3]", "-[iq]", "--project"),
	},
	.signs.collectors = "i?jl_gc_collect",
};
