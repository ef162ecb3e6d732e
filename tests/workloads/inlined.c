/* Spends its time on one line, in a function that is inlined twice over. */
#include "control.h"

static inline __attribute__((always_inline)) void inner(unsigned rounds)
{
	spin(rounds); /* in inner */
}

static OPAQUE void outer(void)
{
	inner(1000000); /* in outer */
}

int main(void)
{
	for (struct control control = { 0 }; keep_going(&control);)
		outer(); /* in main */
	return 0;
}
