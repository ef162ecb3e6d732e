/* Builds a file into the program. The path is from the top of the tree. */
#pragma once

#define EMBED(name, path)                                                        \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name \
		"_end:\n.byte 0\n.popsection");                                  \
	extern const char name[] __attribute__((visibility("hidden")));          \
	extern const char name##_end[] __attribute__((visibility("hidden")))
