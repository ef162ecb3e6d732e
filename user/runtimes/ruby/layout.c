#include "runtimes/ruby/layout.h"

#include "base/macros.h"

// clang-format off
static const struct ruby_version versions[] = {
	{ 3, 1, { .frame_size = 64, .thread_context = 40, .singleton_bit = 12,
		  .has_small_slots = 1,
		  .hops = 4, .to_name = { 24, 8, 48, 16 }, .to_attached = { 24, 8, 48, 16 } },
	  .line_table = 120, RUBY_NAME_IN_TABLE },
	{ 3, 2, { .frame_size = 64, .thread_context = 48, .singleton_bit = 12,
		  .hops = 2, .to_name = { 32, 0 }, .to_attached = { 32, 0 } },
	  .line_table = 112, RUBY_NAME_IN_SHAPE },
	{ 3, 3, { .frame_size = 56, .thread_context = 48, .singleton_bit = 12,
		  .hops = 1, .to_name = { 152 }, .to_attached = { 128 } },
	  .line_table = 112, RUBY_NAME_IN_FIELD },
	{ 3, 4, { .frame_size = 56, .thread_context = 48, .singleton_bit = 13,
		  .hops = 1, .to_name = { 152 }, .to_attached = { 128 } },
	  .line_table = 112, RUBY_NAME_IN_FIELD },
	{ 4, 0, { .frame_size = 56, .thread_context = 48, .singleton_bit = 13,
		  .hops = 1, .to_name = { 152 }, .to_attached = { 136 } },
	  .line_table = 112, RUBY_NAME_IN_FIELD },
};
// clang-format on

const struct ruby_version *ruby_version_find(int major, int minor)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (versions[i].major == major && versions[i].minor == minor)
			return &versions[i];
	return NULL;
}
