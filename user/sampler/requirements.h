/* What the sampler needs of the machine, checked one by one so that an error can name the cure. */
#pragma once

#include "base/error.h"

/*
 * That the kernel has and allows the BPF features, whatever its version says. This loads several
 * small programs, and so needs the privileges. A recording asks only once its own has been refused.
 */
bool require_kernel(struct error *error);
bool require_btf(struct error *error);
bool require_privileges(struct error *error);
/* That /proc shows our own PID namespace, so that its pids are those that the kernel reports. */
bool require_proc(struct error *error);
bool require_frequency(unsigned frequency, struct error *error);
