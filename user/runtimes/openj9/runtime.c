/* OpenJ9, a JVM that shares neither HotSpot's tables nor its way of attaching. */
#include "runtime/runtime.h"

const struct runtime runtime_openj9 = {
	.name = "OpenJ9",
	.id = "jvm",
	.files = { "libj9vm[0-9]*.so" },
	.restart = { "OPENJ9_JAVA_OPTIONS", "-XX:+PerfTool", " " },
};
