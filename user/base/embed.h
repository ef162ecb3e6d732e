/*
 * Builds a file into the program. The path is from the top of the tree. The labels are
 * global, because link-time optimisation may part them from their users.
 */
#pragma once

#define EMBED(name, path)                                                         \
	__asm__(".globl " #name ", " #name "_end\n.pushsection .rodata\n" #name   \
		":\n.incbin \"" path "\"\n" #name "_end:\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")));           \
	extern const char name##_end[] __attribute__((visibility("hidden")))
