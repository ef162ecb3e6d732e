/* The pprof reader, and every writer. */
#include "stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_stored(data, size, true);
	return 0;
}
