/* HotSpot writes no jitdump, so an agent of ours does: see user/agent/. */
#include "runtime/hotspot.h"

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/file.h"
#include "runtime/runtime.h"

EMBED(agent_library, AGENT_LIBRARY);

struct cursor hotspot_agent(void)
{
	return cursor_over(agent_library, (size_t)(agent_library_end - agent_library));
}

/* The agent's "CLASS.METHOD(DESCRIPTOR)RESULT [TIER]", or a map's "RESULT CLASS.METHOD(TYPES)". */
static bool tidy(const char *raw, struct name *name)
{
	const char *open = strchr(raw, '('), *tier = strstr(raw, " [");

	if (!open || open == raw || open[-1] == ' ')
		return false;

	const char *space = memrchr(raw, ' ', (size_t)(open - raw));
	const char *start = space ? space + 1 : raw;

	name->function = alloc_printf("%.*s", (int)(open - start), start);

	/* A lambda's class has an address in its name, which differs from run to run. */
	char *address = strstr(name->function, ".0x");

	if (!address)
		address = strstr(name->function, "/0x");
	if (address) {
		const char *method = address + 3 + strspn(address + 3, "0123456789abcdef");

		memmove(address, method, strlen(method) + 1);
	}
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
	.tidy = tidy,
	.prepare_launch = prepare_launch,
	.late_switch = &hotspot_switch,
};
