/* Where each version of Ruby keeps things. bpf/runtimes/ruby_abi.h has what is alike in all. */
#pragma once

#include <stdint.h>

#include "runtimes/ruby_abi.h"

enum ruby_name_place {
	RUBY_NAME_IN_TABLE, /* an instance variable, in a hash table */
	RUBY_NAME_IN_SHAPE, /* an instance variable, whose index the class's shape gives */
	RUBY_NAME_IN_FIELD,
};

struct ruby_version {
	int major, minor;
	struct ruby_layout layout;
	uint8_t line_table; /* in an iseq's body */
	enum ruby_name_place class_name;
};

/* Returns NULL if it is unknown. */
const struct ruby_version *ruby_version_find(int major, int minor);
