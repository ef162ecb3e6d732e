/*
 * For each number on stdin, that many cycles of computing for 30 ms and waiting for 70. It then
 * prints the share of the time that it spent waiting, which a busy machine can change. The other
 * languages' programs here do the same.
 */
#include "../control.h"

OPAQUE static void compute(void)
{
	for (uint64_t end = nanoseconds(CLOCK_MONOTONIC) + 30000000;
	     nanoseconds(CLOCK_MONOTONIC) < end;)
		spin(1000);
}

OPAQUE static void await_reply(void)
{
	usleep(70000);
	KEEP_FRAME();
}

int main(void)
{
	char line[32];

	for (say("ready"); fgets(line, sizeof(line), stdin);) {
		uint64_t start = nanoseconds(CLOCK_MONOTONIC), waited = 0;

		for (long left = strtol(line, NULL, 10); left--;) {
			compute();
			waited -= nanoseconds(CLOCK_MONOTONIC);
			await_reply();
			waited += nanoseconds(CLOCK_MONOTONIC);
		}
		dprintf(STDOUT_FILENO, "%f\n",
			(double)waited / (double)(nanoseconds(CLOCK_MONOTONIC) - start));
	}
}
