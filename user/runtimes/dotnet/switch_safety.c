/*
 * Which releases of .NET can safely be switched on.
 *
 * The runtime logs a new stub under a lock. Before the fix for dotnet/runtime#128401, waiting for
 * that lock lets a garbage collection begin in code that is not ready for one. .NET 10 can then
 * deadlock. .NET 8 and 9 lack the second lock that this takes, but have been seen to crash.
 */
#include "base/cleanup.h"
#include "base/text.h"
#include "elf/symbols.h"
#include "proc/files.h"
#include "runtimes/dotnet/release.h"
#include "runtimes/dotnet/runtime.h"

#define FIXED "10.0.12"
#define FIXED_PATCH 12
/* The previews of .NET 11 have it from July 2026. Only its date tells one from another. */
#define FIXED_DATE 260700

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

static bool read_release(struct proc *proc, struct dotnet_release *release)
{
	struct elf_file *file = open_runtime(proc);
	bool is_known = file && dotnet_read_release(file, release);

	elf_file_close(file);
	return is_known;
}

bool dotnet_is_safe_to_switch(struct proc *proc, bool accepts_risk, struct error *error)
{
	struct dotnet_release release;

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
