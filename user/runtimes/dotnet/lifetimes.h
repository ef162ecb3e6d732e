/*
 * Whether what is at an address now is what was there when a sample was taken.
 *
 * .NET frees dynamic methods and collectible assemblies, and puts others of the same shape in their
 * place. It counts neither. docs/internals/dotnet.md gives the rules.
 */
#pragma once

#include "vm/reader.h"

/* Zero it, then set the first member. */
struct dotnet_lifetimes {
	struct vm *vm;
	uint64_t sampled; /* the time of the sample that is being resolved */
	uint64_t looked;  /* no earlier than that, and before all that has been read for it */
};

/* When one thing that can be freed was at its address. */
struct dotnet_lifetime {
	uint64_t met;
	uint64_t first; /* it has been there all the time from then to `last` */
	uint64_t last;
};

void dotnet_lifetimes_move_to(struct dotnet_lifetimes *lifetimes, uint64_t sampled);

/* Call this when a thing has been read, with a zeroed lifetime if it is new. */
void dotnet_note_read(struct dotnet_lifetimes *lifetimes, struct dotnet_lifetime *lifetime);

/* Call this when something that was read has gone. */
void dotnet_note_freed(struct dotnet_lifetimes *lifetimes);

/* Call this on meeting a heap whose code can be freed, since only time will tell whether it is. */
void dotnet_note_new_heap(struct dotnet_lifetimes *lifetimes);

/* If this fails, the thing must be read again. */
static inline bool dotnet_has_lasted(const struct dotnet_lifetimes *lifetimes,
				     const struct dotnet_lifetime *lifetime)
{
	return lifetime->last >= lifetimes->sampled;
}

/* Whether the thing was there before the sample. */
bool dotnet_confirm(const struct dotnet_lifetimes *lifetimes,
		    const struct dotnet_lifetime *lifetime);
