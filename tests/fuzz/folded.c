/* The readers of folded stacks and `perf script` text, the telling of formats apart, and every
 * writer. */
#include "stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_stored(data, size, false);
	return 0;
}
