/* The reader of HotSpot, the JVM of OpenJDK. docs/hotspot.md has the whole story. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader hotspot_reader;
