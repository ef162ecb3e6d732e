/* HotSpot writes no jitdump. Where its memory is not read, the library in agent/ does. */
#include "runtimes/hotspot/runtime.h"

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/file.h"
#include "runtime/runtime.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/process.h"

EMBED(agent_library, AGENT_LIBRARY);

struct cursor hotspot_agent(void)
{
	return cursor_over(agent_library, (size_t)(agent_library_end - agent_library));
}

/* Our own "CLASS.METHOD(DESCRIPTOR)RESULT [TIER]", or a map's "RESULT CLASS.METHOD(TYPES)". */
static bool parse_name(const char *raw, struct name *name)
{
	const char *open = strchr(raw, '('), *tier = strstr(raw, " [");

	/* Every method has a class. */
	if (!strchr(raw, '.')) {
		name->function = alloc_string(raw);
		hotspot_shorten_stub_name(name->function);
		name->role = ROLE_RUNTIME;
		return true;
	}
	if (!open || open == raw || open[-1] == ' ')
		return false;

	const char *space = memrchr(raw, ' ', (size_t)(open - raw));
	const char *start = space ? space + 1 : raw;

	name->function = alloc_printf("%.*s", (int)(open - start), start);

	hotspot_remove_run_numbers(name->function);
	if (tier)
		name->tier = slice_between(tier + 2, tier + 2 + strcspn(tier + 2, "]"));
	return true;
}

static void prepare_launch(struct launch_plan *plan)
{
	struct cursor agent = hotspot_agent();

	if (!cursor_left(&agent)) {
		launch_remark(plan, "Java methods are unnamed: " HOTSPOT_NO_AGENT);
		return;
	}
	/* A JVM exits if it cannot load an agent. */
	if (!file_system_runs_code(plan->scratch_fd) ||
	    !launch_write_file(plan, "agent.so", agent.at, cursor_left(&agent))) {
		launch_remark(plan,
			      "Java methods are unnamed, because the agent cannot run from %s; "
			      "use -p, or mount it without noexec",
			      plan->scratch);
		return;
	}

	AUTO_FREE char *option =
		alloc_printf("-agentpath:%s/agent.so=%s", plan->scratch, plan->scratch);

	launch_append(plan, "JAVA_TOOL_OPTIONS", " ", option);
}

/* OpenJ9 has a libjvm.so too. */
static bool is_in_file(const char *path, const struct elf_file *file)
{
	GElf_Sym symbol;

	(void)path;
	return elf_find_symbol(file, hotspot_export_names[EXPORT_FIELDS], &symbol);
}

static bool is_interpreter(const char *name)
{
	return !strcmp(name, "Interpreter");
}

const struct runtime runtime_hotspot = {
	.name = "HotSpot",
	.id = "jvm",
	.files = { "libjvm.so" },
	.is_in_file = is_in_file,
	.parse_logged_name = parse_name,
	.prepare_launch = prepare_launch,
	.late_switch = &hotspot_switch,
	.syntax = {
		.programs = LIST("java"),
		.joined = "--module=",
		.before_app = LIST("-m", "--module"),
		.with_value = LIST("-cp", "-classpath", "--class-path", "-p", "--module-path",
				   "--upgrade-module-path", "--add-modules", "--limit-modules",
				   "--add-exports", "--add-opens", "--add-reads", "--patch-module",
				   "--enable-native-access", "--source"),
		.alone = LIST("-jar", "-[DX]*", "--*=*", "-agent*:*", "-javaagent:*", "-verbose*",
			      "-[de]a", "-[de]a:*", "-[de]sa", "-*assertions*", "-server",
			      "-client", "-d64", "-noverify", "-showversion", "--show-version",
			      "--enable-preview"),
	},
	.reader = &hotspot_reader,
	.libraries = LIST("java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin", "scala.",
			  "clojure.", "groovy.", "org.apache.", "org.eclipse.", "org.springframework.",
			  "org.hibernate.", "io.netty.", "com.google.", "com.fasterxml."),
	.signs = {
		.routines = "Interpreter$|call_stub$",
		.collectors = "(ConcurrentGCThread|GangWorker|WorkerThread|GCTaskThread)::run|"
			      "VM_(G1|Gen|Serial|Parallel|Shenandoah|Z)[A-Za-z]*::doit",
		.compilers = "CompileBroker::",
		.entry = "call_stub",
		.mark = '.',
		.is_interpreter = is_interpreter,
	},
	.waits = {
		.idle = LIST("java.util.concurrent.ThreadPoolExecutor.getTask",
			     "java.util.concurrent.ForkJoinPool.awaitWork",
			     "java.util.concurrent.DelayScheduler.loop", "java.util.TimerThread.mainLoop",
			     "java.lang.ref.Reference.waitForReferencePendingList",
			     "java.lang.ref.Reference.tryHandlePending",
			     "java.lang.ref.Finalizer$FinalizerThread.run", "jdk.internal.ref.CleanerImpl.run",
			     "java.lang.VirtualThread.takeVirtualThreadListToUnblock",
			     "sun.nio.ch.Poller.poll*Loop", "sun.net.httpserver.ServerImpl$Dispatcher.run",
			     "jdk.internal.net.http.HttpClientImpl$SelectorManager.run",
			     "org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask",
			     "org.apache.tomcat.util.net.Nio*Poller.run",
			     "org.apache.catalina.core.StandardServer.await",
			     "org.eclipse.jetty.util.thread.QueuedThreadPool*.idleJobPoll",
			     "org.eclipse.jetty.util.thread.QueuedThreadPool.join",
			     "org.eclipse.jetty.util.thread.ReservedThreadExecutor$*.reservedWait",
			     "org.eclipse.jetty.util.thread.ReservedThreadExecutor$*.waitForTask",
			     "org.eclipse.jetty.io.ManagedSelector*[sS]elect",
			     "io.netty.channel.nio.Nio*.select", "io.netty.channel.epoll.Epoll*.epollWait*",
			     "io.netty.util.concurrent.*EventExecutor.takeTask",
			     "io.netty.util.HashedWheelTimer$Worker.waitForNextTick"),
		.timers = LIST("java.lang.Thread.sleep*"),
		.locks = LIST("ObjectMonitor::enter*", "*monitorenter*", "*complete_monitor_locking*",
			      "java.util.concurrent.locks.*Lock.lock*",
			      "java.util.concurrent.locks.*Lock.tryLock",
			      "java.util.concurrent.locks.StampedLock.*"),
		.others = LIST("java.lang.Object.wait*", "java.lang.Thread.join",
			       "java.util.concurrent.locks.*$ConditionObject.await*"),
		.passed = LIST("*.misc.Unsafe.park", "java.util.concurrent.*", "java.lang.ref.*ReferenceQueue.*",
			       "sun.nio.ch.*", "org.apache.tomcat.util.threads.TaskQueue.*",
			       "org.eclipse.jetty.util.BlockingArrayQueue.*", "io.netty.channel.epoll.Native.*",
			       "io.netty.channel.nio.SelectedSelectionKeySetSelector.*"),
	},
	.unread_tasks = "suspended virtual threads",
	/* From JDK 26 the kernel has VirtualThread-unblocker as "Virtual..locker". */
	.unread_tasks_thread = "Virtual",
	.inlining_cure = "to make it exact, start java with -XX:+UnlockDiagnosticVMOptions "
			 "-XX:+DebugNonSafepoints",
	.formats = {
		{ "FLR", "a Java Flight Recording; fold it with async-profiler's jfrconv", 4 },
		{ "java.lang.Thread.State", "a Java thread dump; fold it with FlameGraph's stackcollapse-jstack.pl" },
	},
};
