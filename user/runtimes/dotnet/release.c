/*
 * Which releases of .NET can safely be switched on.
 *
 * The runtime logs a new stub under a lock. Before the fix for dotnet/runtime#128401, waiting for
 * that lock lets a garbage collection begin in code that is not ready for one. .NET 10 can then
 * deadlock. .NET 8 and 9 lack the second lock that this takes, but have been seen to crash.
 */
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "elf/symbols.h"
#include "proc/files.h"
#include "runtimes/dotnet/runtime.h"

#define VERSION_MARK "@(#)Version "
#define FIXED "10.0.12"
#define FIXED_PATCH 12
/* The previews of .NET 11 have it from July 2026. Only its date tells one from another. */
#define FIXED_DATE 260700

struct release {
	unsigned major, patch;
	unsigned date; /* of the build, as YYMMDD */
};

/* An application that is published as a single file has the runtime in its own program. */
static struct elf_file *open_runtime(struct proc *proc)
{
	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(proc);
	GElf_Sym symbol;

	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
		if (!mapping.is_executable || mapping.is_shared || !mapping.inode)
			continue;

		struct elf_file *file = elf_file_open(proc_open_mapped(proc, &mapping));

		if (file && (text_after(text_basename(mapping.path), "libcoreclr.so") ||
			     elf_find_symbol(file, "DotNetRuntimeInfo", &symbol)))
			return file;
		elf_file_close(file);
	}
	return NULL;
}

/*
 * In "10.0.1226.42308", 12 is the patch and 26 the year. 423 is the day plus 50 times the month.
 * A developer's build has "42.42.42.42424", and some others have "N/A".
 */
static bool read_release(struct proc *proc, struct release *release)
{
	struct elf_file *file = open_runtime(proc);
	unsigned long fields[4];
	char text[32] = "", *at = text;
	uint64_t offset = file ? file_find(file->fd, 0, VERSION_MARK, strlen(VERSION_MARK)) : 0;

	if (offset)
		file_read_some(file->fd, offset + strlen(VERSION_MARK), text, sizeof(text) - 1);
	elf_file_close(file);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoul(at + (*at == '.'), &at, 10);

	unsigned day_number = (unsigned)(fields[3] / 100);

	*release = (struct release){
		.major = (unsigned)fields[0],
		.patch = (unsigned)(fields[2] / 100),
		.date = (unsigned)(fields[2] % 100) * 10000 + day_number / 50 * 100 +
			day_number % 50,
	};
	return fields[0] && !fields[1] && fields[3];
}

bool dotnet_is_safe_to_switch(struct proc *proc, bool accepts_risk, struct error *error)
{
	struct release release;

	if (!read_release(proc, &release))
		return error_fail(
			error, "its release cannot be told, and one before " FIXED
			       " can hang or crash while it describes its code; if it is a later "
			       "one, restart it with DOTNET_PerfMapEnabled=1");
	if (release.major > 10 ? release.date >= FIXED_DATE
			       : release.major == 10 && release.patch >= FIXED_PATCH)
		return true;
	if (release.major == 8 || release.major == 9)
		return accepts_risk ||
		       error_fail(error,
				  ".NET %u can, in rare cases, crash while it describes its code; "
				  "update it to " FIXED
				  " or later, or add --only-dumps to take that risk",
				  release.major);
	return error_fail(error,
			  "%s.NET %u.0.%u can hang or crash while it describes its code; update it "
			  "to %s or later",
			  release.major > 10 ? "this preview of " : "", release.major,
			  release.patch, release.major > 10 ? "the release of .NET 11" : FIXED);
}
