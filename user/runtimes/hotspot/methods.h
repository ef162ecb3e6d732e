/* Java methods, with their names and lines, by the address of their Method. */
#pragma once

#include "base/idmap.h"
#include "runtimes/hotspot/lifetimes.h"

struct hotspot_line {
	uint32_t bytecode; /* the offset from which it holds */
	uint32_t number;
};

struct hotspot_method {
	uint64_t id;
	char *name;	  /* "CLASS.METHOD(DESCRIPTOR)RESULT", as the agent logs it */
	char *file;	  /* such as "java/lang/String.java"; NULL if unknown or not asked for */
	uint64_t pool;	  /* the address of its class's constants */
	uint32_t indexes; /* of its name and its descriptor there */
	uint64_t code;	  /* the address of its bytecode */
	uint32_t code_size;
	uint8_t *bytecodes;		  /* a copy, once it has been asked for */
	ARRAY(struct hotspot_line) lines; /* by offset */
	struct hotspot_sighting sighting;
	bool is_successor; /* some other method has had its address */
};

/* Zero it, then set the first two members. */
struct hotspot_methods {
	struct hotspot_lifetimes *lifetimes;
	bool with_lines;
	struct idmap by_address;
	ARRAY(struct hotspot_method *) all; /* those that have been replaced too */
};

/* The table can be used again afterwards. */
void hotspot_methods_clear(struct hotspot_methods *methods);

/* Returns NULL unless it is sure what method was there when the sample was taken. */
const struct hotspot_method *hotspot_method_find(struct hotspot_methods *methods, uint64_t address);

/* For a method that has just been found at `address`. Returns NULL if they cannot be read. */
const uint8_t *hotspot_method_bytecodes(struct hotspot_methods *methods, uint64_t address);

/* Gives 0 if the method has no lines. */
uint32_t hotspot_method_line(const struct hotspot_method *method, uint32_t bytecode);
