/* A JVM's memory with its layout, and the forms that values take there. */
#pragma once

#include "runtimes/hotspot/layout.h"

/* The kinds of key in the VM's cache. */
enum {
	HOTSPOT_METHOD_KEY = 1,
	HOTSPOT_CLASS_KEY,
	HOTSPOT_THREAD_KEY,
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

static inline uint64_t hotspot_field(const struct hotspot_object *object, uint64_t offset,
				     size_t size)
{
	return hotspot_field_in(cursor_over(object->bytes, sizeof(object->bytes)), offset, size);
}

/* The address that a field of a blob's header stands for. */
static inline uint64_t hotspot_place_in_blob(const struct hotspot_layout *layout, uint64_t blob,
					     const struct hotspot_object *header, uint64_t field)
{
	return layout->has_pointers ? hotspot_field(header, field, WORD_SIZE)
				    : blob + hotspot_field(header, field, 4);
}

/* Gives 0 for a number that cannot be read. */
uint64_t hotspot_read_number(struct hotspot_jvm *jvm, uint64_t address, size_t size);

/* A Symbol's text in UTF-8, or NULL. The caller frees it. */
char *hotspot_read_symbol(struct hotspot_jvm *jvm, uint64_t address);

/* Reads a boolean -XX flag, wherever it was set. This takes many reads. */
bool hotspot_read_flag(struct hotspot_jvm *jvm, const char *name, bool *value);

/* A number in HotSpot's own variable-length code. */
uint32_t hotspot_next_number(const struct hotspot_jvm *jvm, struct cursor *stream);
