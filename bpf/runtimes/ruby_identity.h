/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Telling one Ruby function from every other that is, or will be, at its addresses.
 *
 * The collector frees a function's strings and its class in any order, and reuses their slots. So
 * an identity is a hash of their text. BPF works it out in the sample, and the reader believes only
 * a heap that gives the same. The includer supplies ruby_read(), and may define `__noinline`.
 */
#pragma once

#include "ruby_abi.h"

/* The bytes of a string. */
struct ruby_text {
	__u64 address;
	__u64 size;
};

static __always_inline bool ruby_read(struct ruby_function *function, void *out, __u32 size,
				      __u64 address);

static inline __u64 ruby_type(const union ruby_object *object)
{
	return object->flags & RUBY_TYPE_MASK;
}

/*
 * Reads it into `function->object`. Returns its address, or 0 if it is no object. While the heap is
 * being compacted, an object's old slot points to its new one.
 */
__noinline __u64 ruby_read_object(struct ruby_function *function, __u64 value)
{
	if (!function)
		return 0;

	union ruby_object *object = &function->object;

	for (int i = 0; i < 2 && value >= SAMPLE_PAGE && !(value % WORD_SIZE); i++) {
		if (!ruby_read(function, object, sizeof(*object), value))
			break;
		if (ruby_type(object) != RUBY_TYPE_MOVED)
			return value;
		value = object->moved.destination;
	}
	object->flags = 0;
	return 0;
}

static __always_inline struct ruby_text ruby_text_of(const struct ruby_layout *layout,
						     const union ruby_object *object, __u64 address)
{
	if (object->flags & RUBY_STRING_IS_APART)
		return (struct ruby_text){ object->string.bytes, object->string.length };
	if (layout->has_small_slots)
		return (struct ruby_text){ address + 2 * WORD_SIZE, object->flags >> 14 & 31 };
	return (struct ruby_text){ address + 3 * WORD_SIZE, object->string.length };
}

/* Adds a string's end to the hash. Fails if it is no string. */
__noinline int ruby_hash_text(struct ruby_function *function, __u64 string)
{
	string = ruby_read_object(function, string);
	if (!function || ruby_type(&function->object) != RUBY_TYPE_STRING)
		return false;

	struct ruby_text text = ruby_text_of(&function->layout, &function->object, string);
	__u64 size = text.size < sizeof(function->tail) ? text.size : sizeof(function->tail);

	__builtin_memset(function->tail, 0, sizeof(function->tail));
	if (!ruby_read(function, function->tail, (__u32)size, text.address + text.size - size))
		return false;
	function->hash = hash_mix(function->hash, text.size);
	for (int i = 0; i < RUBY_TAIL_WORDS; i++)
		function->hash = hash_mix(function->hash, function->tail[i]);
	return true;
}

/* `method` may also be a lexical scope, or 0. Returns the method's address, or 0 for those. */
__noinline __u64 ruby_read_method(struct ruby_function *function, __u64 method)
{
	if (!function)
		return 0;

	const union ruby_object *object = &function->object;

	method = ruby_read_object(function, method);
	if ((object->flags & RUBY_IMEMO_MASK) == RUBY_IMEMO_SVAR)
		method = ruby_read_object(function, object->svar.method);
	function->owner = object->method.owner;
	if ((object->flags & RUBY_IMEMO_MASK) == RUBY_IMEMO_METHOD &&
	    ruby_read(function, &function->definition, sizeof(function->definition),
		      object->method.definition))
		return method;
	function->definition = (struct ruby_definition){ 0 };
	return function->owner = 0;
}

/* Gives 0 if the class has none. */
__noinline __u64 ruby_read_attribute(struct ruby_function *function, __u64 class, bool is_name)
{
	if (!function)
		return 0;

	const struct ruby_layout *layout = &function->layout;
	__u64 *value = function->tail;

	*value = class;
	for (int i = 0; i < RUBY_MOST_HOPS && i < layout->hops && *value; i++)
		if (!ruby_read(function, value, sizeof(*value),
			       *value + (is_name ? layout->to_name[i] : layout->to_attached[i])))
			return 0;
	return *value;
}

static __always_inline bool ruby_is_singleton(const struct ruby_function *function)
{
	return ruby_type(&function->object) == RUBY_TYPE_CLASS &&
	       function->object.flags >> (function->layout.singleton_bit & 63) & 1;
}

static __always_inline bool ruby_identify_class(struct ruby_function *function)
{
	const union ruby_object *object = &function->object;
	__u64 class = ruby_read_object(function, function->owner);

	if (!class)
		return false;
	function->is_class_method = ruby_is_singleton(function);
	if (function->is_class_method)
		class = ruby_read_object(function, ruby_read_attribute(function, class, false));
	if (ruby_is_singleton(function) ||
	    (ruby_type(object) != RUBY_TYPE_CLASS && ruby_type(object) != RUBY_TYPE_MODULE))
		return true;
	function->class = class;
	function->hash = hash_mix(function->hash, function->is_class_method);
	ruby_hash_text(function, ruby_read_attribute(function, class, true));
	return true;
}

static __always_inline bool ruby_identify_code(struct ruby_function *function, __u64 iseq)
{
	const union ruby_object *object = &function->object;
	struct ruby_body *body = &function->body;

	ruby_read_object(function, iseq);
	function->body_address = object->iseq.body;
	if ((object->flags & RUBY_IMEMO_MASK) != RUBY_IMEMO_ISEQ ||
	    !ruby_read(function, body, sizeof(*body), function->body_address))
		return false;
	function->hash = hash_mix(hash_mix(function->hash, body->instructions), body->words);
	for (int i = 0; i < 3; i++)
		function->hash = hash_mix(function->hash, body->position[i]);
	function->label = body->label;
	function->path = ruby_read_object(function, body->path);
	/* Code that came from no file has nil for its real path. */
	if (ruby_type(object) == RUBY_TYPE_ARRAY && object->flags & RUBY_ARRAY_IS_EMBEDDED) {
		const __u64 *paths = &object->words[RUBY_EMBEDDED_ITEMS];

		function->path = paths[1] < SAMPLE_PAGE ? paths[0] : paths[1];
	}
	return ruby_hash_text(function, function->label) &&
	       ruby_hash_text(function, function->path);
}

/* A definition's serial number is never reused, so half a hash is enough within one. */
static inline __u64 ruby_identity_of(const struct ruby_function *function, __u64 hash)
{
	return function->owner ? function->definition.serial << 32 | (__u32)hash | 1 : hash | 1;
}

/* Call ruby_read_method() first. `iseq` may be 0. Returns 0 if something could not be read. */
__noinline __u64 ruby_identify(struct ruby_function *function, __u64 iseq)
{
	if (!function)
		return 0;
	function->class = 0;
	function->hash = hash_mix(function->definition.name, iseq ? 0 : function->definition.code);
	if (iseq ? !ruby_identify_code(function, iseq) : !function->owner)
		return 0;
	if (function->owner && !ruby_identify_class(function))
		return 0;
	return ruby_identity_of(function, function->hash);
}
