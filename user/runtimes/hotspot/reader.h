/* The reader of HotSpot, the JVM of OpenJDK. docs/internals/hotspot.md explains it. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader hotspot_reader;
