#include "arch/counter.h"

#include <x86intrin.h>

uint64_t arch_read_counter(void)
{
	return __rdtsc();
}
