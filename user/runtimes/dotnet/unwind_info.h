/*
 * The unwind data that .NET keeps for its code, in the form that Windows has on each machine.
 *
 * A method's body is one part, and each of its exception handlers is another. Each has a record.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "base/cursor.h"

/* Enough of the data to tell its size. */
#define DOTNET_UNWIND_HEADER 8
/* Enough code to tell an epilogue. */
#define DOTNET_EPILOGUE_BYTES 24

struct dotnet_machine {
	/* A record starts with the address of its code, and ends with that of its data. */
	uint8_t record_words;
	uint8_t lock_growth; /* how much larger one of the runtime's locks is than on x86-64 */
	uint16_t variables_size_in_8; /* of the table that it exports; 0 if that is not known */
	bool describes_epilogues;     /* otherwise they are told by their instructions */
};

extern const struct dotnet_machine dotnet_machine;

size_t dotnet_unwind_size(struct cursor header);
uint32_t dotnet_part_size(const uint32_t *record, struct cursor data);

bool dotnet_rule_at(struct cfi_rule *rule, struct cursor data, uint32_t offset);

/* Fails unless `code`, at that offset in a method of that size, has begun to take down its frame.
 */
bool dotnet_rule_leaving(struct cfi_rule *rule, struct cursor code, uint32_t offset, uint32_t size);

/* Stubs have no such data. Fails when there is no guess left. */
bool dotnet_guess_in_stub(struct cfi_rule *rule, unsigned attempt);
