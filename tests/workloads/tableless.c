/* Code with no way out in sight, for building with neither unwind tables nor frame pointers. */
#include <signal.h>

#include "control.h"

static OPAQUE void leaf(void)
{
	spin(20000);
}

static OPAQUE void handler(int number)
{
	leaf();
	leaf();
	KEEP_FRAME();
}

/* Its return is reached only through the table. */
static OPAQUE void interpret(const volatile unsigned char *program)
{
	static const void *const operations[] = { &&call, &&loop, &&interrupt, &&stop };
	volatile char locals[200];

	goto *operations[*program++];
call:
	leaf();
	goto *operations[*program++];
loop:
	for (int i = 0; i < 2000; i++)
		locals[i % sizeof(locals)] = 0;
	goto *operations[*program++];
interrupt:
	raise(SIGUSR1);
	goto *operations[*program++];
stop:
	KEEP_FRAME();
}

static OPAQUE __attribute__((noreturn)) void serve(void)
{
	struct control control = { 0 };

	for (;;) {
		if (!keep_going(&control))
			exit(0);
		for (int i = 0; i < 10; i++)
			interpret((const unsigned char[]){ 0, 1, 0, 1, 2, 3 });
	}
}

int main(void)
{
	signal(SIGUSR1, handler);
	serve();
}
