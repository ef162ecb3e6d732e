/* Stands in for a runtime of version $VERSION. Given any other command, it runs that in a child. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "--version"))
		return puts(getenv("VERSION")) < 0;
	return system(argv[1]) != 0;
}
