/* The parts of our support for HotSpot, the JVM of OpenJDK. */
#pragma once

#include "base/cursor.h"
#include "elf/file.h"
#include "runtime/switch.h"

/* Loads the agent through the attach protocol. */
extern const struct late_switch hotspot_switch;

#define HOTSPOT_NO_AGENT \
	"this jitprof was built without its JVM agent; install a JDK and build it again"

/* The agent's shared library. Empty if no JDK was there to build it with. */
struct cursor hotspot_agent(void);

/* Whether a libjvm.so is HotSpot's. OpenJ9 has one too. */
bool hotspot_is_in_file(const char *path, const struct elf_file *file);

/* Reads a boolean -XX flag from the JVM's memory, wherever it was set. Fails if it cannot. */
bool hotspot_read_flag(const struct switch_target *target, const char *name, bool *value);

/* Whether this version of the JVM has a C++ class of that name. */
bool hotspot_has_type(const struct switch_target *target, const char *name);

/*
 * A hidden class's name ends with an address, or in JDK 8 a hash, and before JDK 21 a lambda's has
 * a serial number too. These differ from run to run.
 */
void hotspot_remove_run_numbers(char *function);
