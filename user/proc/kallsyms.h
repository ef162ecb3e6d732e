/* The kernel's function names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/array.h"
#include "base/error.h"

struct kallsyms_entry {
	uint64_t address;
	uint32_t name; /* offset in `names` */
	bool is_module;
};

/* A zeroed one is empty. */
struct kallsyms {
	ARRAY(struct kallsyms_entry) entries;
	ARRAY(char) names;
};

/* Reads text in the form of /proc/kallsyms. Fails if its addresses are hidden. */
bool kallsyms_load(struct kallsyms *kallsyms, FILE *text);
bool kallsyms_load_running(struct kallsyms *kallsyms, struct error *error);
void kallsyms_deinit(struct kallsyms *kallsyms);

const char *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address);
