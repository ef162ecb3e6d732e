#include "elf/vdso.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/cleanup.h"

int vdso_open(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!image)
		return -1;

	/* The section headers come last. */
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);

	return fd >= 0 && write(fd, image, size) == (ssize_t)size ? take_fd(&fd) : -1;
}
