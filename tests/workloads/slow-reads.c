/* For LD_PRELOAD: logs, which are read in pieces of 128 KiB, come at 20 MB a second. */
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pread(int fd, void *out, size_t size, off_t offset)
{
	if (size == 128 * 1024UL)
		usleep(6500);
	return syscall(SYS_pread64, fd, out, size, offset);
}
