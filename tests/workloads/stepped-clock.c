/* For LD_PRELOAD: the wall clock is a year ahead while the file $CLOCK_STEP_FILE exists. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define YEAR (365L * 24 * 3600)

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	const char *path = getenv("CLOCK_STEP_FILE");
	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (!result && clock == CLOCK_REALTIME && path && !access(path, F_OK))
		time->tv_sec += YEAR;
	return result;
}
