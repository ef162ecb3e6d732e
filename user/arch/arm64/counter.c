#include "arch/counter.h"

uint64_t arch_read_counter(void)
{
	uint64_t ticks;

	/* Without the barrier, the read could be made ahead of earlier instructions. */
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}
