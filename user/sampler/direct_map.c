#include "sampler/direct_map.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#define GIGABYTE_BITS 30
/* In gigabytes. The largest hole that machines leave in their physical addresses is half this. */
#define HOLES 2048

void direct_map_seek(int program)
{
	size_t page = (size_t)getpagesize();
	uint64_t *proof =
		mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int64_t distance = HOLES + (sysconf(_SC_PHYS_PAGES) * (int64_t)page >> GIGABYTE_BITS);

	if (proof == MAP_FAILED)
		return;
	/* This gives the page the very entry that NUMA balancing would. */
	*proof = (uintptr_t)proof;
	mprotect(proof, page, PROT_NONE);
	while (distance >= 0) {
		const uint64_t arguments[] = { (uint64_t)distance << GIGABYTE_BITS,
					       (uintptr_t)proof };
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments,
			    .ctx_size_in = sizeof(arguments));

		if (bpf_prog_test_run_opts(program, &run) || !run.retval)
			break;
		distance -= run.retval;
	}
	munmap(proof, page);
}
