/* Preloaded into jitprof: reading DWARF waits until the FIFO $DWARF_GATE has a writer. */
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

Dwarf *dwarf_begin_elf(Elf *elf, Dwarf_Cmd command, Elf_Scn *group)
{
	typeof(dwarf_begin_elf) *real = dlsym(RTLD_NEXT, "dwarf_begin_elf");
	const char *gate = getenv("DWARF_GATE");

	if (gate)
		close(open(gate, O_RDONLY));
	return real(elf, command, group);
}
