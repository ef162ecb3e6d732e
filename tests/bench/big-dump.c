/*
 * Usage: big-dump FUNCTIONS [scattered] [live]. Writes jit-PID.dump, and prints its name.
 * If live, it then calls every 997th function in turn, as control.h describes.
 */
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
#define CALLED_EVERY 997

/* mov $100000, %ecx; 1: dec %ecx; jnz 1b; ret */
static const uint8_t code[CODE_SIZE] = { 0xb9, 0xa0, 0x86, 0x01, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };

struct layout {
	uint64_t count;
	bool is_scattered;
};

static uint64_t address_of(struct layout layout, uint64_t index)
{
	return BASE + CODE_SIZE * (layout.is_scattered ? index * STRIDE % layout.count : index);
}

static void write_load(FILE *out, uint64_t index, uint64_t address)
{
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

static void call_functions(struct layout layout)
{
	struct control control = {};

	if (mmap((void *)BASE, layout.count * CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "cannot map the code");
	for (uint64_t index = 0; index < layout.count; index += CALLED_EVERY)
		memcpy((void *)address_of(layout, index), code, CODE_SIZE);
	while (keep_going(&control))
		for (uint64_t index = 0; index < layout.count; index += CALLED_EVERY)
			((void (*)(void))address_of(layout, index))();
}

static bool has_word(char **words, const char *word)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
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
	struct layout layout = { argc > 1 ? strtoull(argv[1], NULL, 10) : 0,
				 has_word(argv, "scattered") };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *out = fopen(path, "w+");

	if (!out ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
		err(1, "%s", path);
	fwrite(&header, sizeof(header), 1, out);
	for (uint64_t index = 0; index < layout.count; index++)
		write_load(out, index, address_of(layout, index));
	if (fflush(out))
		err(1, "%s", path);
	say(path);
	if (has_word(argv, "live"))
		call_functions(layout);
	return fclose(out) != 0;
}
