/* Java methods, with their names and lines, by the address of their Method. */
#pragma once

#include "runtimes/hotspot/lifetimes.h"

struct hotspot_method {
	struct hotspot_lifetime lifetime;
	uint64_t bytecodes_address;
	struct vm_function function; /* its file is such as "java/lang/String.java" */
	const char *full_name;	     /* "CLASS.METHOD(DESCRIPTOR)RESULT", as the agent logs it */
	uint64_t pool;		     /* the address of its class's constants */
	uint32_t indexes;	     /* of its name and its descriptor there */
	bool is_successor;	     /* some other method has had its address */
	bool has_bad_lines;	     /* its table made no sense */
	const uint8_t *bytecodes;    /* a copy, once it has been asked for */
};

/* Returns NULL unless it is sure what method was there when the sample was taken. */
struct hotspot_method *hotspot_method_find(struct hotspot_lifetimes *lifetimes, uint64_t address);

/* Returns NULL if they cannot be read. */
const uint8_t *hotspot_method_bytecodes(struct hotspot_jvm *jvm, struct hotspot_method *method);

/*
 * A hidden class's name ends with an address, or in JDK 8 a hash, and before JDK 21 a lambda's has
 * a serial number too. These differ from run to run.
 */
void hotspot_remove_run_numbers(char *function);
