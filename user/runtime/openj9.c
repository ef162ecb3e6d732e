/* OpenJ9, a JVM that shares neither HotSpot's tables nor its way of attaching. */
#include "runtime/runtime.h"

#define FLAG "-XX:+PerfTool"

static void prepare_launch(struct launch_plan *plan)
{
	launch_remark(plan, "this JVM is OpenJ9, whose memory jitprof cannot read; if its methods "
			    "are unnamed, give it " FLAG ", which makes it write a perf map");
}

const struct runtime runtime_openj9 = {
	.name = "OpenJ9",
	.id = "jvm",
	.files = { "libj9vm[0-9]*.so" },
	.prepare_launch = prepare_launch,
	.restart = { "OPENJ9_JAVA_OPTIONS", FLAG, " " },
};
