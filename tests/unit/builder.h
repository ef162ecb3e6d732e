/* Makes jitdumps in memory, in either byte order. */
#pragma once

#include "jit/format.h"
#include "unit.h"

struct builder {
	uint8_t data[128 * KIB];
	size_t size;
	bool big_endian;
};

static inline void add_number(struct builder *out, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		out->data[out->size++] =
			(uint8_t)(value >> 8 * (out->big_endian ? size - 1 - i : i));
}

static inline void add_fill(struct builder *out, int byte, size_t size)
{
	memset(out->data + out->size, byte, size);
	out->size += size;
}

static inline void add_string(struct builder *out, const char *text)
{
	out->size = (size_t)(stpcpy((char *)out->data + out->size, text) + 1 - (char *)out->data);
}

static inline void add_header(struct builder *out, uint64_t flags)
{
	const uint32_t words[] = { JITDUMP_MAGIC, 1, 40, 62, 0, 7 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		add_number(out, words[i], 4);
	add_number(out, 1, 8);
	add_number(out, flags, 8);
}

/* A prefix, and `count` 64-bit fields. `rest` more bytes are to follow. */
static inline void add_record(struct builder *out, uint32_t id, uint64_t time, size_t rest,
			      const uint64_t *fields, size_t count)
{
	add_number(out, id, 4);
	add_number(out, 16 + 8 * count + rest, 4);
	add_number(out, time, 8);
	for (size_t i = 0; i < count; i++)
		add_number(out, fields[i], 8);
}

#define PID_AND_TID 0x700000007

static inline void add_load(struct builder *out, uint64_t time, uint64_t address, uint64_t size,
			    uint64_t index, const char *name)
{
	add_record(out, JITDUMP_LOAD, time, strlen(name) + 1 + size,
		   (uint64_t[]){ PID_AND_TID, address, address, size, index }, 5);
	add_string(out, name);
	add_fill(out, 0x90, size);
}

static inline void add_move(struct builder *out, uint64_t time, uint64_t from, uint64_t to,
			    uint64_t size, uint64_t index)
{
	add_record(out, JITDUMP_MOVE, time, 0,
		   (uint64_t[]){ PID_AND_TID, to, from, to, size, index }, 6);
}

static inline void flush_to(int fd, struct builder *out)
{
	append(fd, out->data, out->size);
	out->size = 0;
}
