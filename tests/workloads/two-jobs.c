/* Spends a set CPU time in each of two functions. The argument makes one so many times slower. */
#include "control.h"

#define JOB_NANOSECONDS 400000000ULL

static inline __attribute__((always_inline)) void spend(uint64_t span)
{
	for (uint64_t end = nanoseconds(CLOCK_PROCESS_CPUTIME_ID) + span;
	     nanoseconds(CLOCK_PROCESS_CPUTIME_ID) < end;)
		spin(2000000);
}

OPAQUE static void parse(unsigned slower)
{
	spend(slower * JOB_NANOSECONDS);
}

OPAQUE static void load(unsigned slower)
{
	parse(slower);
	KEEP_FRAME();
}

OPAQUE static void render(void)
{
	spend(JOB_NANOSECONDS / 2);
}

int main(int argc, char **argv)
{
	load((unsigned)strtoul(argv[1], NULL, 10));
	render();
}
