/* Built once for each NAME, into libraries that differ in nothing else. */
#include "control.h"

#ifndef NAME
#define NAME first_work
#endif

void plugin_entry(void);

static OPAQUE void NAME(void)
{
	spin(1000000);
}

void plugin_entry(void)
{
	NAME();
	KEEP_FRAME();
}
