/* Suspended greenlets. Nothing keeps a list of them, so they are found in the allocator's pools. */
#pragma once

#include "runtimes/cpython/snapshot.h"

enum vm_look cpython_greenlet_tasks_list(struct cpython_snapshot *snapshot);
