/* A JVM's memory with its layout, and the forms that values take there. */
#pragma once

#include "base/cursor.h"
#include "runtimes/hotspot/layout.h"

/* The kinds of key in the VM's cache. */
enum {
	HOTSPOT_METHOD_KEY = 1,
	HOTSPOT_CLASS_KEY,
};

struct hotspot_jvm {
	struct vm *vm;
	struct vm_memory *memory;
	struct hotspot_layout layout;
};

/* The start of an object. What could not be read is zero. */
struct hotspot_object {
	uint8_t bytes[HOTSPOT_LARGEST_TYPE];
};

bool hotspot_read_object(struct hotspot_jvm *jvm, uint64_t address, size_t size,
			 struct hotspot_object *object);

/* `offset` is from a layout, and so in bounds. */
static inline uint64_t hotspot_field(const struct hotspot_object *object, uint64_t offset,
				     size_t size)
{
	struct cursor field = cursor_over(object->bytes + offset, size);

	return cursor_unsigned(&field, size);
}

/* Gives 0 for a number that cannot be read. */
uint64_t hotspot_read_number(struct hotspot_jvm *jvm, uint64_t address, size_t size);

/* A C string, cut to fit. Gives an empty one if it cannot be read. */
void hotspot_read_text(struct hotspot_jvm *jvm, uint64_t address, char *out, size_t size);

/* A Symbol's text in UTF-8, or NULL. The caller frees it. */
char *hotspot_read_symbol(struct hotspot_jvm *jvm, uint64_t address);

/* Whether the JVM has a boolean -XX flag of that name, and it is on. This takes many reads. */
bool hotspot_is_flag_on(struct hotspot_jvm *jvm, const char *name);

/* A number in HotSpot's own variable-length code. */
uint32_t hotspot_next_number(const struct hotspot_jvm *jvm, struct cursor *stream);
