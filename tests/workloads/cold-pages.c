/*
 * Works at the bottom of a stack whose outer pages it does not touch meanwhile. Each leaf has a
 * caller of its own at the top, so a sample proves that those pages were read as of its time.
 *
 *   cold-pages hidden    hides them itself, with the entries that NUMA balancing uses
 *   cold-pages swapped   sends them to swap
 *   cold-pages left      leaves them to the kernel
 */
#include <err.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "control.h"

#define DEPTH 32
#define ROUNDS 1000000

struct job {
	const char *how;
	char *top;
	void (*leaf)(void);
};

static OPAQUE void first_leaf(void)
{
	spin(ROUNDS);
}

static OPAQUE void second_leaf(void)
{
	spin(ROUNDS + 1);
}

static OPAQUE void work(struct job job)
{
	uintptr_t page = (uintptr_t)getpagesize();
	char *start = (char *)((uintptr_t)__builtin_frame_address(0) & -page) + 2 * page;
	size_t size = (size_t)(job.top - start);

	if (!strcmp(job.how, "hidden")) {
		if (mprotect(start, size, PROT_NONE))
			err(1, "mprotect");
		job.leaf();
		mprotect(start, size, PROT_READ | PROT_WRITE);
		return;
	}
	if (!strcmp(job.how, "swapped") && madvise(start, size, MADV_PAGEOUT))
		err(1, "madvise");
	for (struct control control = { 0 }; keep_going(&control);)
		job.leaf();
	exit(0);
}

static OPAQUE void descend(const struct job *job, int depth)
{
	volatile char locals[1024];

	locals[0] = 0;
	if (depth > 1)
		descend(job, depth - 1);
	else
		work(*job);
	locals[0]++;
}

static OPAQUE void first_caller(const char *how)
{
	descend(&(struct job){ how, __builtin_frame_address(0), first_leaf }, DEPTH);
}

static OPAQUE void second_caller(const char *how)
{
	descend(&(struct job){ how, __builtin_frame_address(0), second_leaf }, DEPTH);
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	struct control control = { 0 };
	pthread_t thread;

	if (argc != 2)
		errx(2, "usage: cold-pages hidden|swapped|left");
	/* NUMA balancing leaves the local pages of a lone thread alone. */
	pthread_create(&thread, NULL, idle, NULL);
	do {
		first_caller(argv[1]);
		second_caller(argv[1]);
	} while (keep_going(&control));
	return 0;
}
