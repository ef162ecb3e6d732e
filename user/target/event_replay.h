/* Finding the process that a sample belongs to, and taking it up if the tracker lacks it. */
#pragma once

#include "sampler/sample.h"
#include "target/tracker.h"

/* Never fails: what neither the event log nor /proc knows becomes a process with no code. */
struct process *event_replay_process(struct tracker *tracker, const struct sample *sample);
