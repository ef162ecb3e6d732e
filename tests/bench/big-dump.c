/* Usage: big-dump FUNCTIONS [scattered]. Writes jit-PID.dump, and prints its name. */
#include <elf.h>
#include <err.h>
#include <string.h>
#include <sys/mman.h>

#include "../workloads/control.h"
#include "jit/format.h"

#define BASE 0x7e0000000000
#define CODE_SIZE 128
/* Shares no factor with a round number, so that its multiples visit every slot. */
#define STRIDE 611953

static void write_load(FILE *out, uint64_t index, uint64_t slot)
{
	static const uint8_t code[CODE_SIZE] = { 0xc3 };
	uint64_t address = BASE + slot * CODE_SIZE;
	struct jitdump_load load = { getpid(), getpid(), address, address, CODE_SIZE, index };
	char name[64];
	size_t size = 1 + (size_t)snprintf(name, sizeof(name), "JS:*function_%07lu /srv/app.js:1:1",
					   index);
	struct jitdump_prefix prefix = { JITDUMP_LOAD,
					 sizeof(prefix) + sizeof(load) + size + CODE_SIZE,
					 nanoseconds(CLOCK_MONOTONIC) };

	fwrite(&prefix, sizeof(prefix), 1, out);
	fwrite(&load, sizeof(load), 1, out);
	fwrite(name, size, 1, out);
	fwrite(code, CODE_SIZE, 1, out);
}

int main(int argc, char **argv)
{
	struct jitdump_header header = { JITDUMP_MAGIC,
					 1,
					 sizeof(header),
					 EM_X86_64,
					 0,
					 getpid(),
					 nanoseconds(CLOCK_MONOTONIC) };
	uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *out = fopen(path, "w+");

	if (!out ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
		err(1, "%s", path);
	fwrite(&header, sizeof(header), 1, out);
	for (uint64_t index = 0; index < count; index++)
		write_load(out, index, argc > 2 ? index * STRIDE % count : index);
	say(path);
	return fclose(out) != 0;
}
