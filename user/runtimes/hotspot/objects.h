/*
 * Java objects and their classes. The JVM's tables do not describe Java's fields, but a class does.
 *
 * A collector may move an object at any time, so what is read from one must be checked.
 */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "runtimes/hotspot_abi.h"

enum hotspot_header {
	HEADER_WIDE,	/* its second word is the address of the class */
	HEADER_NARROW,	/* half of that word has it in compressed form */
	HEADER_COMPACT, /* the top of the first word does */
};

/* Zero it, then set the first member. */
struct hotspot_heap {
	struct hotspot_jvm *jvm;
	bool is_open;
	struct hotspot_references references;
	enum hotspot_header header;
	uint64_t class_base;
	unsigned class_shift;
};

/* Loads the late part of the layout, and learns the forms of references, unless it has. */
void hotspot_heap_open(struct hotspot_heap *heap);

/* These give the object that something refers to, or 0 if there is none or it may have moved. */
uint64_t hotspot_decode_field(struct hotspot_heap *heap, uint64_t reference);
uint64_t hotspot_follow_handle(struct hotspot_heap *heap, uint64_t handle);

/* The reference in a field, as it is written there. */
uint64_t hotspot_read_reference(struct hotspot_heap *heap, uint64_t address);

/* Gives 0 for an object that cannot be read. */
uint64_t hotspot_class_of(struct hotspot_heap *heap, uint64_t object);

/* Such as "java/lang/Thread", or NULL. The caller frees it. */
char *hotspot_class_name(struct hotspot_jvm *jvm, uint64_t class);

/* The class with that name among `class` and those that it extends; or 0. */
uint64_t hotspot_find_superclass(struct hotspot_jvm *jvm, uint64_t class, const char *name);

/* The class with that name among those with the same loader as `class`; or 0. It is slow. */
uint64_t hotspot_find_sibling_class(struct hotspot_jvm *jvm, uint64_t class, const char *name);

/* The offset of a field that the class itself declares; or 0. */
uint32_t hotspot_find_field(struct hotspot_jvm *jvm, uint64_t class, const char *name);
