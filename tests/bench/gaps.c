/*
 * Usage: gaps STACK_BYTES. Measures, from inside, the time that is taken from a busy thread.
 *
 * For each number of milliseconds on stdin, it reads the clock over and over for that long, under
 * some 55 frames. It then prints one line: the rounds that it made, and the start and length of
 * each gap between two of them.
 */
#include <alloca.h>
#include <sched.h>
#include <string.h>

#include "../workloads/control.h"

#define FRAMES 52
#define SHORTEST_GAP 500
#define MAX_GAPS 200000

struct gaps {
	uint64_t rounds;
	size_t count;
	uint64_t found[MAX_GAPS][2];
};

static OPAQUE void watch(struct gaps *gaps, uint64_t span)
{
	uint64_t last = nanoseconds(CLOCK_MONOTONIC), end = last + span;

	for (uint64_t now; (now = nanoseconds(CLOCK_MONOTONIC)) < end; last = now) {
		gaps->rounds++;
		if (now - last >= SHORTEST_GAP && gaps->count < MAX_GAPS) {
			gaps->found[gaps->count][0] = last;
			gaps->found[gaps->count++][1] = now - last;
		}
	}
}

static OPAQUE void descend(struct gaps *gaps, uint64_t span, size_t padding, int depth)
{
	explicit_bzero(alloca(padding), padding);
	if (depth)
		descend(gaps, span, padding, depth - 1);
	else
		watch(gaps, span);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	const size_t overhead = 48;
	size_t padding = (argc > 1 ? strtoul(argv[1], NULL, 10) : 4096) / FRAMES - overhead;
	struct gaps *gaps = malloc(sizeof(*gaps));
	char line[32];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	say("ready");
	while (gaps && fgets(line, sizeof(line), stdin)) {
		explicit_bzero(gaps, sizeof(*gaps));
		descend(gaps, strtoull(line, NULL, 10) * 1000000, padding, FRAMES);
		printf("%lu", gaps->rounds);
		for (size_t i = 0; i < gaps->count; i++)
			printf(" %lu %lu", gaps->found[i][0], gaps->found[i][1]);
		putchar('\n');
		fflush(stdout);
	}
	free(gaps);
	return 0;
}
