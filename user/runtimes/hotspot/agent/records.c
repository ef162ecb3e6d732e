#include "runtimes/hotspot/agent/records.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void records_deinit(struct records *records)
{
	free(records->data);
}

uint64_t records_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void records_put(struct records *records, const void *data, size_t size)
{
	if (!records->failed && records->size + size > records->capacity) {
		size_t capacity = 2 * records->capacity + size + 1024;
		uint8_t *grown = realloc(records->data, capacity);

		records->failed = !grown;
		if (grown) {
			records->data = grown;
			records->capacity = capacity;
		}
	}
	if (records->failed)
		return;
	memcpy(records->data + records->size, data, size);
	records->size += size;
}

void records_begin(struct records *records, enum jitdump_id id)
{
	records->open = records->size;
	records_put(records, &(struct jitdump_prefix){ .id = id, .timestamp = records_now() },
		    sizeof(struct jitdump_prefix));
}

void records_end(struct records *records)
{
	uint32_t size = (uint32_t)(records->size - records->open);

	if (!records->failed)
		memcpy(records->data + records->open + offsetof(struct jitdump_prefix, total_size),
		       &size, sizeof(size));
}

void records_add_load(struct records *records, const char *name, const void *code, size_t size,
		      bool is_late)
{
	struct jitdump_load load = {
		.pid = (uint32_t)getpid(),
		.tid = (uint32_t)syscall(SYS_gettid),
		.vma = (uintptr_t)code,
		.code_addr = (uintptr_t)code,
		.code_size = size,
		/* The rest of the index need only be unique. */
		.code_index = records_now() | (is_late ? JITDUMP_INDEX_IS_LATE : 0),
	};

	records->code_start = (uintptr_t)code;
	records->code_end = (uintptr_t)code + size;
	records_begin(records, JITDUMP_LOAD);
	records_put(records, &load, sizeof(load));
	records_put(records, name, strlen(name) + 1);
	records_put(records, code, size);
	records_end(records);
}
