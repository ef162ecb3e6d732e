/* Finding the process that a sample belongs to, and taking it up if the tracker lacks it. */
#pragma once

#include "symbolize/tracker.h"

/* Never fails: what neither the ledger nor /proc knows becomes a process with no code. */
struct process *recall_process(struct tracker *tracker, pid_t pid, uint64_t time);
