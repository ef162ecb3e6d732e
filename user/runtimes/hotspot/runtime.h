/* The parts of our support for HotSpot, the JVM of OpenJDK. */
#pragma once

#include "base/cursor.h"
#include "runtime/switch.h"

/* Loads the agent through the attach protocol. */
extern const struct late_switch hotspot_switch;

#define HOTSPOT_NO_AGENT \
	"this jitprof was built without its JVM agent; install a JDK and build it again"

/* The agent's shared library. Empty if no JDK was there to build it with. */
struct cursor hotspot_agent(void);
