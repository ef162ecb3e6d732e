/*
 * Puts a copy in place of some of its own code, as programs do to get large pages. The argument is
 * "middle", "start" or "all", for which part, or "changed" for a copy that differs.
 */
#include <string.h>
#include <sys/mman.h>

#include "control.h"

#define PAGE 4096
#define ON_OWN_PAGE __attribute__((aligned(PAGE), no_reorder))

extern char _init[], etext[];

static OPAQUE ON_OWN_PAGE void leaf(void)
{
	spin(1000000);
}

static OPAQUE ON_OWN_PAGE void middle(void)
{
	volatile char frame[200] = "";

	leaf();
	frame[0]++;
}

static OPAQUE ON_OWN_PAGE void outer(void)
{
	middle();
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	bool is_all = !strcmp(argv[1], "all"), has_start = is_all || !strcmp(argv[1], "start");
	uintptr_t start = has_start ? (uintptr_t)_init & -PAGE : (uintptr_t)leaf;
	size_t size = (is_all ? ((uintptr_t)etext + PAGE - 1) & -PAGE : (uintptr_t)outer) - start;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, (void *)start, size);
	if (!strcmp(argv[1], "changed"))
		copy[size - 1] ^= 1;
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ||
	    mprotect((void *)start, size, PROT_READ | PROT_EXEC))
		return 1;
	for (struct control control = { 0 }; keep_going(&control);)
		outer();
	return 0;
}
