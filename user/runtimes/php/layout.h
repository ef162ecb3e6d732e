/* Where each version of PHP keeps things. bpf/runtimes/php_abi.h has what is alike in all. */
#pragma once

#include "runtimes/php_abi.h"

#include <stddef.h>
#include <stdint.h>

struct php_layout {
	const char *version;
	uint32_t module_api; /* ZEND_MODULE_API_NO, which changes whenever a layout does */
	unsigned executor;   /* the struct php_executor, in executor_globals */
	/* In a zend_op_array. */
	uint8_t opcode_count;
	uint8_t opcodes;
	uint8_t source;
};

/* Returns NULL past the last. */
const struct php_layout *php_layout_of_version(size_t index);
