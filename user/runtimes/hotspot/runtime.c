/* HotSpot writes no jitdump. Where vm/hotspot cannot read it, our agent does: see user/agent/. */
#include "runtimes/hotspot/runtime.h"

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "runtime/runtime.h"

EMBED(agent_library, AGENT_LIBRARY);

struct cursor hotspot_agent(void)
{
	return cursor_over(agent_library, (size_t)(agent_library_end - agent_library));
}

static void remove_span(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

/*
 * A hidden class's name ends with an address, or in JDK 8 a hash, and before JDK 21 a lambda's has
 * a serial number too. These differ from run to run.
 */
static void remove_run_numbers(char *function)
{
	for (char *at = function; (at = strpbrk(at, "./"));) {
		const char *hex = text_after(at + 1, "0x"), *digits = hex ?: at + 1;
		const char *end = digits + strspn(digits, hex ? "0123456789abcdef" : "0123456789");

		if (end > digits && *end == '.')
			remove_span(at, end);
		else
			at++;
	}

	char *lambda = strstr(function, "$$Lambda$");

	if (!lambda)
		return;

	char *serial = lambda + strlen("$$Lambda");
	const char *end = serial + 1 + strspn(serial + 1, "0123456789");

	if (*end == '.')
		remove_span(serial, end);
}

/* Our own "CLASS.METHOD(DESCRIPTOR)RESULT [TIER]", or a map's "RESULT CLASS.METHOD(TYPES)". */
static bool tidy(const char *raw, struct name *name)
{
	const char *open = strchr(raw, '('), *tier = strstr(raw, " [");

	if (!open || open == raw || open[-1] == ' ')
		return false;

	const char *space = memrchr(raw, ' ', (size_t)(open - raw));
	const char *start = space ? space + 1 : raw;

	name->function = alloc_printf("%.*s", (int)(open - start), start);

	remove_run_numbers(name->function);
	if (tier)
		name->tier = slice_between(tier + 2, tier + 2 + strcspn(tier + 2, "]"));
	return true;
}

static void prepare_launch(struct launch_plan *plan)
{
	struct cursor agent = hotspot_agent();

	if (!cursor_left(&agent)) {
		launch_remark(plan, "Java methods are unnamed: " HOTSPOT_NO_AGENT);
		return;
	}
	/* A JVM exits if it cannot load an agent. */
	if (!file_system_runs_code(plan->scratch_fd) ||
	    !launch_write_file(plan, "agent.so", agent.at, cursor_left(&agent))) {
		launch_remark(plan,
			      "Java methods are unnamed, because the agent cannot run from %s; "
			      "use -p, or mount it without noexec",
			      plan->scratch);
		return;
	}

	AUTO_FREE char *option =
		alloc_printf("-agentpath:%s/agent.so=%s", plan->scratch, plan->scratch);

	launch_append(plan, "JAVA_TOOL_OPTIONS", " ", option);
}

const struct runtime runtime_hotspot = {
	.name = "HotSpot",
	.id = "jvm",
	.files = { "libjvm.so" },
	.is_in_file = hotspot_is_in_file,
	.tidy = tidy,
	.prepare_launch = prepare_launch,
	.late_switch = &hotspot_switch,
};
