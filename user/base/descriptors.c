#include "base/descriptors.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/cleanup.h"

/* The lowest free number is always taken, so the highest are in use only once all have been. */
static bool are_highest_free(unsigned count)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur < count)
		return false;
	for (rlim_t fd = limit.rlim_cur - count; fd < limit.rlim_cur; fd++)
		if (fcntl((int)fd, F_GETFD) >= 0)
			return false;
	return true;
}

bool descriptors_require(unsigned count, struct error *error)
{
	AUTO_CLOSE int new_file = eventfd(0, EFD_CLOEXEC);

	if (new_file >= 0) {
		if (are_highest_free(count))
			return true;
		errno = EMFILE;
	}
	return error_fail(error, "cannot open enough files: %m; free some memory");
}
