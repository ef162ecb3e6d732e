/* The JVM's record of the thread that a sample is of. */
#pragma once

#include "runtimes/hotspot/process.h"

struct hotspot_thread {
	uint64_t address; /* of its JavaThread */
	uint64_t stack_base, stack_size;
};

static inline bool hotspot_is_on_stack(const struct hotspot_thread *thread, uint64_t address)
{
	return thread->stack_base - address < thread->stack_size;
}

/* For the sample that is being resolved. Returns NULL unless it is running Java. */
const struct hotspot_thread *hotspot_thread_find(struct hotspot_process *hotspot);

/* The address of the reference to the java.lang.Thread in one of a JavaThread's fields. */
uint64_t hotspot_thread_handle(struct hotspot_process *hotspot, const struct hotspot_thread *thread,
			       uint64_t field);

/* The class java.lang.Thread, given one of its objects; or 0. */
uint64_t hotspot_thread_class(struct hotspot_process *hotspot, uint64_t object);
