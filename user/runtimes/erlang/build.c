#include "runtimes/erlang/build.h"

#include "base/file.h"
#include "elf/symbols.h"

/* The smallest build is some 3 MB, and other files are not worth searching. */
#define SMALLEST_BUILD (2 * MIB)
#define LARGEST_DATA (4 * MIB)
/* The banner starts with the release, as in "Erlang/OTP 25%s [erts-13.1.5] ... [jit:ns%s]". */
#define BANNER_SIGN "%s [erts-"
#define BANNER_SIZE 256
/* Where a call pushes, only a build that runs Erlang on the native stack is read. */
#define JIT_SIGN (ARCH_CALL_PUSHES ? "[jit:ns" : "[jit")

static const struct erlang_release releases[ERLANG_NEWEST - ERLANG_OLDEST + 1] = {
	{ 120, 96 },	   /* 25 */
	{ 120, 96 },	   /* 26 */
	{ 48, 136 },	   /* 27 */
	{ 48, 152, true }, /* 28 */
	{ 48, 152, true }, /* 29 */
};

/* From 29 on, little is exported but the interfaces for drivers and NIFs. */
static void note_export(const char *name, const GElf_Sym *symbol, void *is_emulator)
{
	(void)symbol;
	*(bool *)is_emulator |= !strcmp(name, "driver_term_nil");
}

/* Returns the release, or 0. Constants mostly follow the code, which need not then be searched. */
static unsigned read_banner(const struct elf_file *file, char banner[BANNER_SIZE])
{
	uint64_t after_code = file->code.offset + file->code.size;
	uint64_t at = file_find(file->fd, after_code, BANNER_SIGN, strlen(BANNER_SIGN))
			      ?: file_find(file->fd, 0, BANNER_SIGN, strlen(BANNER_SIGN));

	banner[at > 2 ? file_read_some(file->fd, at - 2, banner, BANNER_SIZE - 1) : 0] = '\0';
	return (unsigned)strtoul(banner, NULL, 10);
}

static struct erlang_range find_data(const struct elf_file *file)
{
	uint64_t start = file->variables.address, end = file->variables_end;

	if (end - start > LARGEST_DATA || start >= INT32_MAX)
		return (struct erlang_range){ 0 };
	return (struct erlang_range){ ALIGN_UP(start, WORD_SIZE), ALIGN_UP(end, WORD_SIZE) };
}

enum vm_presence erlang_build_load(struct erlang_build *build, const struct elf_file *file,
				   struct error *error)
{
	bool is_emulator = false;
	char banner[BANNER_SIZE];

	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, &is_emulator);

	unsigned release = is_emulator ? read_banner(file, banner) : 0;

	if (!release)
		return VM_ABSENT;
	build->data = find_data(file);
	if (release < ERLANG_OLDEST || release > ERLANG_NEWEST) {
		error_set(error, "its Erlang is OTP %u, and only %d to %d are read", release,
			  ERLANG_OLDEST, ERLANG_NEWEST);
	} else if (!strstr(banner, "[jit")) {
		error_set(error, "its Erlang was built without the JIT");
	} else if (!strstr(banner, JIT_SIGN) || !build->data.end) {
		error_set(error, "its Erlang was built to keep its stacks in another way");
	} else {
		build->release = &releases[release - ERLANG_OLDEST];
		return VM_READABLE;
	}
	return VM_UNREADABLE;
}
