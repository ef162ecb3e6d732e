/*
 * In which ticks a kernel lets BPF read user memory without the risk of a deadlock.
 *
 * From Linux 5.19, CONFIG_HARDENED_USERCOPY takes vmap_area_lock to check where such a read puts
 * its bytes. If the tick has interrupted a holder of that lock, this CPU waits for itself, and soon
 * every other CPU waits too. A tick that interrupted user code has interrupted no holder. Commit
 * d319f344561d ended this, in 6.4, 6.3.10 and 6.1.36.
 *
 * The fault cannot be tried for, so this goes by the version, and assumes it if that is unclear.
 */
#pragma once

#include "sampler/sample.h"

/* The arguments are what `uname -r` and `uname -v` print. */
enum tick_reads tick_reads_of_kernel(const char *release, const char *version);
enum tick_reads tick_reads_here(void);

/* What the user loses, and the cure; or NULL if nothing is lost. */
const char *tick_reads_warning(enum tick_reads reads);
