/* Java that GraalVM compiled ahead of time. It is named and unwound as any native program is. */
#include "runtime/runtime.h"

const struct runtime runtime_native_image = {
	.name = "GraalVM",
	.id = "native",
	.sections = LIST(".svm_heap"),
	.advice =
		"this is a GraalVM native image, with no JVM to ask for names; if its methods are "
		"unnamed or its stacks cut, build it with -g -H:+PreserveFramePointer",
};
