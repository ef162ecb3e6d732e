/* A function with no rules and no frame record, whose frame's size no search can tell. */
#include "control.h"

void uncharted(long size, void (*callee)(void));

__asm__(".text\n"
	".type uncharted, @function\n"
	"uncharted:\n"
	"	push %rbx\n"
	"	mov %rdi, %rbx\n"
	"	sub %rbx, %rsp\n"
	"	call *%rsi\n"
	"	add %rbx, %rsp\n"
	"	pop %rbx\n"
	"	ret\n"
	".size uncharted, . - uncharted\n");

static OPAQUE void leaf(void)
{
	spin(1000000);
}

static OPAQUE void middle(void)
{
	uncharted(64, leaf);
	KEEP_FRAME();
}

int main(void)
{
	for (struct control control = { 0 }; keep_going(&control);)
		middle();
	return 0;
}
