/* .NET 8 and later. */
#include <string.h>

#include "runtimes/dotnet/runtime.h"

#include "base/alloc.h"
#include "base/text.h"
#include "runtime/runtime.h"
#include "runtimes/dotnet/logged_name.h"

/* .NET 10 stops writing its dump, for good, partway through the first record of such a name. */
static char *explain_cut_dump(const char *raw, const char *dump, const char *map)
{
	if (!text_after(raw, "stub") || !strstr(raw, " ReportStubBlock<"))
		return NULL;
	if (map)
		return alloc_printf(
			"names now come from %s, as is usual with .NET 10; it lacks only the "
			"precompiled methods that are first called from here on",
			map);
	return alloc_printf(".NET 10 has stopped writing %s at a block of stubs, so its newest "
			    "functions will be unnamed; restart it with "
			    "DOTNET_PerfMapStubGranularity=2 as well",
			    dump);
}

const struct runtime runtime_dotnet = {
	.name = ".NET",
	.id = "dotnet",
	/* The second holds its compiled code, and shows a single-file application as it starts. */
	.files = { "libcoreclr.so", "memfd:doublemapper" },
	.is_present = dotnet_is_present,
	.parse_logged_name = dotnet_parse_name,
	.reader = &dotnet_reader,
	.has_distinct_names = true,
	.late_switch = &dotnet_switch,
	.syntax = {
		.programs = LIST("dotnet"),
		.with_value = LIST("--runtimeconfig", "--depsfile", "--additionalprobingpath",
				   "--additional-deps", "--fx-version", "--roll-forward"),
		.alone = LIST("exec"),
		.apps = LIST("*.dll"),
	},
	.libraries = LIST("System.", "Microsoft.", "Interop", "Newtonsoft.", "Npgsql.", "Grpc."),
	.waits = {
		.idle = LIST("System.Threading.LowLevelLifoSemaphore.Wait*", "*.GateThreadStart*",
			     "System.Threading.TimerQueue.TimerThread*", "*SocketAsyncEngine.EventLoop*"),
		.timers = LIST("System.Threading.Thread.Sleep*"),
		.locks = LIST("System.Threading.Monitor.*Enter*", "System.Threading.Lock.*Enter*",
			      "System.Threading.ReaderWriterLockSlim.*Enter*"),
		.passed = LIST("System.Threading.*", "Interop*", "*IL_STUB*"),
	},
	.unread_tasks = "suspended .NET tasks",
	.signs = {
		.routines = "stub( |$)|.*IL_STUB|(garbage|background) collection$",
		.collectors = "(WKS|SVR)::gc_heap::(garbage_collect|gc_thread)|" DOTNET_COLLECTION "$",
		.background_collectors = "(WKS|SVR)::gc_heap::bgc_thread|" DOTNET_BACKGROUND_COLLECTION "$",
		.compilers = "jitNativeCode|\\[libclrjit",
	},
	.symbols_cure = "run dotnet-symbol --symbols on that file, which puts them beside it",
	.stripped_files = LIST("libcoreclr.so", "libclrjit.so", "libclrgc"),
	.explain_cut_dump = explain_cut_dump,
	.formats = { { "Nettrace\x14", "a .NET trace; record the process with jitprof instead", 9 } },
};
