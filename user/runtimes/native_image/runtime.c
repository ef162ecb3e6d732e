/* Java that GraalVM compiled ahead of time. It is named and unwound as any native program is. */
#include <string.h>

#include "base/text.h"
#include "runtime/runtime.h"

#define HEAP ".svm_heap"
#define ADVICE                                                                              \
	"this is a GraalVM native image, with no JVM to ask for names; if its methods are " \
	"unnamed "                                                                          \
	"or its stacks cut, build it with -g -H:+PreserveFramePointer"

/* A library does not count: GraalVM's HotSpot has its JIT compiler in one. */
static bool is_in_file(const char *path, const struct elf_file *file)
{
	return intern_find(&file->loaded_sections, HEAP, strlen(HEAP)) != INTERN_NONE &&
	       !strstr(text_basename(path), ".so");
}

const struct runtime runtime_native_image = {
	.name = "GraalVM",
	.id = "native",
	.is_in_file = is_in_file,
	.advice = ADVICE,
};
