/*
 * A bounds-checked reader of bytes.
 *
 * A read past the end yields zero and sets `failed`, which stays set, so a parser can read a
 * whole structure and check once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool swapped; /* integers are in the other byte order */
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .end = (const uint8_t *)data + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* Returns the next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->at;

	if (size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return bytes;
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(out, bytes, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	const uint8_t *byte = cursor_take(cursor, 1);

	return byte ? *byte : 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	uint16_t value = 0;

	cursor_copy(cursor, &value, sizeof(value));
	return cursor->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value = 0;

	cursor_copy(cursor, &value, sizeof(value));
	return cursor->swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value = 0;

	cursor_copy(cursor, &value, sizeof(value));
	return cursor->swapped ? __builtin_bswap64(value) : value;
}

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	switch (size) {
	case 1:
		return cursor_u8(cursor);
	case 2:
		return cursor_u16(cursor);
	case 4:
		return cursor_u32(cursor);
	default:
		return cursor_u64(cursor);
	}
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	uint64_t sign = 1ULL << (8 * size - 1);

	return (int64_t)((cursor_unsigned(cursor, size) ^ sign) - sign);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* A NUL-terminated string, or "" when the terminator is missing. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;
	const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));

	if (!nul) {
		cursor_fail(cursor);
		return "";
	}
	cursor->at = nul + 1;
	return text;
}
