/* A place in a script or a source. Both count from 0, and the column is in UTF-16 units. */
#pragma once

#include <stdint.h>

struct sourcemap_position {
	uint32_t line;
	uint32_t column;
};
