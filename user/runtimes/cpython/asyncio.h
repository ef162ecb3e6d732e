/* asyncio's tasks. bpf/runtimes/cpython_await.h walks each one's chain. */
#pragma once

#include "runtimes/cpython/snapshot.h"

/* Learns where the tasks are from the globals of asyncio.tasks, and tells BPF. */
bool cpython_asyncio_find(struct cpython_snapshot *snapshot, uint64_t globals);

/* Adds the suspended ones, and says whether there are any tasks at all. */
enum vm_look cpython_asyncio_list(struct cpython_snapshot *snapshot, bool *has_tasks);
