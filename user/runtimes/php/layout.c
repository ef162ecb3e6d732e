#include "runtimes/php/layout.h"

#include "base/macros.h"

static const struct php_layout versions[] = {
	{ "8.1", 20210902, .executor = 456, .opcode_count = 68, .opcodes = 72, .source = 144 },
	{ "8.2", 20220829, .executor = 456, .opcode_count = 80, .opcodes = 88, .source = 152 },
	{ "8.3", 20230831, .executor = 456, .opcode_count = 76, .opcodes = 80, .source = 144 },
	{ "8.4", 20240924, .executor = 456, .opcode_count = 96, .opcodes = 104, .source = 168 },
	{ "8.5", 20250925, .executor = 480, .opcode_count = 96, .opcodes = 104, .source = 168 },
};

const struct php_layout *php_layout_of_version(size_t index)
{
	return index < ARRAY_SIZE(versions) ? &versions[index] : NULL;
}
