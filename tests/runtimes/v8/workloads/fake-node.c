/* Exports what tells a build of V8, and prints its NODE_OPTIONS before it starts to work. */
#include "../../../workloads/control.h"

#ifndef MAJOR
#define MAJOR 99
#define MINOR 1
#endif
#ifndef TAGGED_SIZE
#define TAGGED_SIZE 8
#endif

const int major __asm__("_ZN2v88internal7Version6major_E") = MAJOR;
const int minor __asm__("_ZN2v88internal7Version6minor_E") = MINOR;
const int v8dbg_TaggedSize = TAGGED_SIZE;

int main(void)
{
	const char *options = getenv("NODE_OPTIONS");
	struct control control = { 0 };

	say(options ? options : "");
	while (keep_going(&control))
		spin(100000);
	return 0;
}
