/* Ruby. Where its memory is not read, only what YJIT or ZJIT has compiled has a name. */
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/probe.h"
#include "runtimes/ruby/process.h"
#include "runtimes/ruby/runtime.h"

#define OPTIONS "RUBYOPT"

/* "[JIT] NAME@PATH:LINE" or "zjit::NAME@PATH:LINE". The line is a block's, not the method's. */
static bool parse_name(const char *raw, struct name *name)
{
	const char *yjit = text_after(raw, "[JIT] ");
	const char *function = yjit ? yjit : text_after(raw, "zjit::");
	const char *at = function ? strchr(function, '@') : NULL;

	if (at && at[1] == '@') /* an operator such as -@ */
		at++;

	const char *line = at ? strrchr(at, ':') : NULL;

	if (!line)
		return false;
	name->function = slice_copy(slice_between(function, at));
	name->path = slice_copy(slice_between(at + 1, line));
	name->tier = slice_of(yjit ? "yjit" : "zjit");
	/* YJIT logs each block, which says nothing of how often the method was compiled. */
	name->traits = yjit ? CODE_UNCOMPILED : 0;
	return true;
}

/* A Ruby without that JIT warns, and an older one exits. */
static bool is_supported(const struct launch_plan *plan, const char *flag)
{
	AUTO_FREE char *ruby = probe_find(plan, "ruby");
	char help[16384];

	return ruby &&
	       probe_run(plan, (const char *[]){ ruby, "--help", NULL }, help, sizeof(help)) &&
	       strstr(help, flag);
}

/* YJIT announces its map on stdout as it starts, so it is started with stdout out of the way. */
static const char quiet_start[] = "saved = STDOUT.dup\n"
				  "STDOUT.reopen(File::NULL, 'w')\n"
				  "RubyVM::YJIT.enable\n"
				  "STDOUT.reopen(saved)\n"
				  "saved.close\n";

static void prepare_launch(struct launch_plan *plan)
{
	bool is_zjit = launch_mentions(plan, OPTIONS, "--zjit");
	const char *flag = is_zjit ? "--zjit-perf" : "--yjit-perf";

	if (launch_mentions(plan, OPTIONS, flag))
		return;
	if (launch_mentions(plan, OPTIONS, "disable-yjit") ||
	    launch_mentions(plan, OPTIONS, "disable=yjit") || !is_supported(plan, flag)) {
		launch_remark(plan,
			      "Ruby methods are unnamed without YJIT; put a Ruby 3.3 or later "
			      "that has it first on PATH");
		return;
	}
	if (!is_zjit && !launch_write_file(plan, "yjit.rb", quiet_start, strlen(quiet_start)))
		return;

	AUTO_FREE char *options =
		is_zjit ? alloc_string(flag)
			: alloc_printf("%s --yjit-disable -r%s/yjit.rb", flag, plan->scratch);

	launch_append(plan, OPTIONS, " ", options);
	launch_remark(plan, "Ruby runs with its JIT on, since only compiled methods have names");
}

const struct runtime runtime_ruby = {
	.name = "Ruby",
	.id = "ruby",
	.files = { "ruby", "ruby[0-9]*", "libruby*.so*" },
	.reader = &ruby_reader,
	.parse_logged_name = parse_name,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.leftovers = { { "/tmp", "perf-", ".map", { "jit-perf" } } },
	.restart = { OPTIONS, "--yjit-perf", " ", .needs = "Ruby 3.3 or later, built with YJIT",
		     .sign = RUNTIME_PERF_MAP_SIGN, .upgrade = "a release of Ruby 3.1 or later" },
	.syntax = {
		.programs = LIST("ruby", "ruby[0-9]*"),
		.before_app = LIST("--"),
		.with_value = LIST("-[CEIr]"),
		.alone = LIST("-[CEIr]?*", "-[SWw]", "-W[0-2]", "-W:*", "--*=*", "--jit",
			      "--[yz]jit*", "--enable-*", "--disable-*"),
		/* Bundler's is the script's path and its arguments. */
		.titles = LIST("falcon *", "pitchfork *", "puma *", "puma: *", "sidekiq *",
			       "thin server *", "unicorn *", "unicorn_rails *", "Passenger RubyApp: *",
			       "/*/rackup *", "/*/puma *"),
		.find_app = ruby_find_app,
	},
	.package_folders = LIST("/gems/"),
	.libraries = LIST("/lib/ruby/", "/lib64/ruby/", "/share/ruby/", "/share/rubygems/", "<internal:"),
	.signs = { .collectors = "gc_(start|marks|sweep)$", .compilers = "yjit::" },
	.waits = {
		.idle = LIST("block *in Puma::ThreadPool#spawn_thread *",
			     "block *in Puma::ThreadPool::Automaton#start! *",
			     "Puma::ThreadPool#wait_until_not_full *",
			     "Puma::Server#handle_servers *", "Puma::Reactor#select_loop *",
			     "Puma::Single#run *", "Puma::Cluster#run *", "Puma::Cluster::Worker#run *",
			     "block *in Puma::Cluster::Worker#run *",
			     "block *in Concurrent::RubyThreadPoolExecutor::Worker#create_worker *",
			     "block in <class:RubyThreadLocalVar> *",
			     "block *in Timeout*create_timeout_thread *"),
		.timers = LIST("Kernel[#.]sleep"),
		.locks = LIST("Thread::Mutex#lock*", "Thread::Mutex#synchronize*", "Monitor#*enter",
			      "Monitor#*synchronize", "MonitorMixin#mon_enter *",
			      "MonitorMixin#mon_synchronize *"),
		.others = LIST("Thread::ConditionVariable#wait*", "Thread::Mutex#sleep*",
			       "Monitor#wait_for_cond", "Thread::*Queue#*", "Thread#join",
			       "Thread#value"),
		.passed = LIST("IO.select", "Kernel#select", "NIO::Selector#select", "Kernel#loop*",
			       "block *in Puma::ThreadPool#wait_until_not_full *",
			       "block *in Puma::ThreadPool#with_mutex *", "Puma::ThreadPool#with_mutex *"),
	},
};
