/*
 * Checking a process's mappings against /proc, after events that may have changed them were lost,
 * or once it has made so many that most have probably been unmapped.
 *
 * Only a process that is sampled, or that forks, is checked, and all checks together get a small
 * share of our time. A mapping that is still as we knew it has been so throughout, unless it is a
 * library that can be unloaded. Every other address is unknown from the loss until the check.
 */
#pragma once

#include "target/tracker.h"

/* Checks as many processes as there is time for, starting with the one that has waited longest. */
void recovery_run(struct tracker *tracker, uint64_t now);

/* Whether a sample from `time` would be named better after a check. */
bool recovery_is_pending(const struct process *process, uint64_t time);

/* For a sample that can wait no longer: forgets the mappings that are unchecked at `time`. */
void recovery_give_up(struct process *process, uint64_t time);
