#include "runtimes/hotspot/agent/method.h"

#include <stdio.h>
#include <string.h>

static void release(jvmtiEnv *jvmti, void *memory)
{
	if (memory)
		(*jvmti)->Deallocate(jvmti, memory);
}

/* Writes the class's name, as "java/lang/String", or nothing if it has been unloaded. */
static jclass read_class(jvmtiEnv *jvmti, jmethodID method, char *out, size_t size)
{
	char *signature = NULL;
	jclass class = NULL;

	out[0] = '\0';
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &signature, NULL))
		snprintf(out, size, "%.*s", (int)strcspn(signature + 1, ";"), signature + 1);
	release(jvmti, signature);
	return class;
}

void method_name(jvmtiEnv *jvmti, jmethodID method, const char *tier, char *out, size_t size)
{
	char *name = NULL, *descriptor = NULL, class[768];

	read_class(jvmti, method, class, sizeof(class));
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';
	out[0] = '\0';
	if (!(*jvmti)->GetMethodName(jvmti, method, &name, &descriptor, NULL))
		snprintf(out, size, "%s.%s%s%s%s%s", class, name, descriptor, tier ? " [" : "",
			 tier ? tier : "", tier ? "]" : "");
	release(jvmti, name);
	release(jvmti, descriptor);
}

/* Writes the path of the class's source, such as "java/lang/String.java". */
static bool read_source_path(jvmtiEnv *jvmti, jmethodID method, char *out, size_t size)
{
	jclass class = read_class(jvmti, method, out, size);
	char *slash = strrchr(out, '/'), *name = slash ? slash + 1 : out, *file = NULL;

	if (!class || (*jvmti)->GetSourceFileName(jvmti, class, &file))
		return false;
	snprintf(name, size - (size_t)(name - out), "%s", file);
	release(jvmti, file);
	return true;
}

/* The table is in no particular order. */
static uint32_t line_at(const jvmtiLineNumberEntry *table, jint count, jlocation location)
{
	const jvmtiLineNumberEntry *best = &table[0];

	for (jint i = 1; i < count; i++)
		if (table[i].start_location <= location &&
		    (best->start_location > location ||
		     table[i].start_location > best->start_location))
			best = &table[i];
	return (uint32_t)best->line_number;
}

void method_add_lines(struct records *records, jvmtiEnv *jvmti, jmethodID method, const void *code,
		      const jvmtiAddrLocationMap *map, jint map_length)
{
	struct jitdump_debug_info info = {
		.code_addr = (uintptr_t)code,
		.nr_entry = (uint64_t)map_length,
	};
	jvmtiLineNumberEntry *table = NULL;
	char path[1024];
	jint count = 0;

	if (!map || map_length <= 0 || !read_source_path(jvmti, method, path, sizeof(path)) ||
	    (*jvmti)->GetLineNumberTable(jvmti, method, &count, &table) || !count) {
		release(jvmti, table);
		return;
	}
	records_begin(records, JITDUMP_DEBUG_INFO);
	records_put(records, &info, sizeof(info));
	/* HotSpot gives the address at which each stretch of code ends, not where it starts. */
	for (jint i = 0; i < map_length; i++) {
		struct jitdump_debug_entry entry = {
			.code_addr = (uintptr_t)(i ? map[i - 1].start_address : code),
			.line = line_at(table, count, map[i].location),
		};

		records_put(records, &entry, sizeof(entry));
		records_put(records, path, strlen(path) + 1);
	}
	records_end(records);
	release(jvmti, table);
}
