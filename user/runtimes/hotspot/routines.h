/* The routines that the JVM generates as it starts, many to a blob: its stubs and interpreter. */
#pragma once

#include "runtimes/hotspot/jvm.h"

struct hotspot_routine {
	uint64_t start, end;
	uint64_t framed; /* from here on, an entry routine has a frame record; 0 if it never does */
	char name[64];
};

/* A zeroed one is empty. */
struct hotspot_routines {
	ARRAY(struct hotspot_routine) all;
	uint64_t source; /* what they were read from, to tell whether there are more */
};

/* Reads the routines by which the interpreter enters a method. */
void hotspot_read_entries(struct hotspot_routines *entries, struct hotspot_jvm *jvm);

/* Reads any stubs that are new. `list` is the address of the variable that heads them. */
void hotspot_read_stubs(struct hotspot_routines *stubs, struct hotspot_jvm *jvm, uint64_t list);

/* Returns NULL if the address is in none. */
const struct hotspot_routine *hotspot_routine_find(const struct hotspot_routines *routines,
						   uint64_t address);

/* What was NAME is "Stub Generator NAME_stub" in JDK 26, and then "NAME_stub (stub gen)". */
void hotspot_shorten_stub_name(char *name);
