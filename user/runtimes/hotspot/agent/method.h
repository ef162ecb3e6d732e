/* A compiled Java method's name and source lines. */
#pragma once

#include <jvmti.h>

#include "runtimes/hotspot/agent/records.h"

/* Writes a name such as "java.lang.String.indexOf(II)I [C2]". `tier` may be NULL. */
void method_name(jvmtiEnv *jvmti, jmethodID method, const char *tier, char *out, size_t size);

/* Adds a DEBUG_INFO record, if the class was compiled with line numbers. */
void method_add_lines(struct records *records, jvmtiEnv *jvmti, jmethodID method, const void *code,
		      const jvmtiAddrLocationMap *map, jint map_length);
