/*
 * PHP. Where its memory is not read, only what opcache's JIT has compiled has a name, and a PHP
 * call makes no native frame.
 */
#include "runtimes/php/runtime.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"
#include "runtimes/php/process.h"

#define SCAN "PHP_INI_SCAN_DIR"
#define WRITE_DUMP "opcache.jit_debug=32\n"
#define START_JIT "opcache.enable_cli=1\nopcache.jit=tracing\nopcache.jit_buffer_size=64M\n"
#define RESTART_OPTIONS                                                                  \
	"-d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=64M " \
	"-d opcache.jit_debug=32"

static bool parse_name(const char *raw, struct name *name)
{
	const char *function = strchr(raw, '$');
	bool is_trace = text_after(raw, PHP_TRACE_PREFIX);

	if (!function || (!is_trace && !text_after(raw, "JIT$")) ||
	    text_after(raw, PHP_STUB_PREFIX))
		return false;

	name->function = alloc_string(function + 1);
	if (is_trace)
		name->function[strcspn(name->function, "$")] = '\0';
	name->tier = slice_of(is_trace ? "trace" : "function");
	return true;
}

/* Starting the JIT beside a debugger would print a warning into the program's output. */
static const char question[] =
	"if (PHP_MAJOR_VERSION < 8) echo 'old';"
	"elseif (ini_get('opcache.jit_debug')) echo 'dumps';"
	"elseif (ini_get('opcache.jit') === false || extension_loaded('xdebug')) echo 'cannot';"
	"elseif (ini_get('opcache.enable_cli') && (int)ini_get('opcache.jit_buffer_size') &&"
	"  !in_array(ini_get('opcache.jit'), ['', '0', 'off', 'disable'])) echo 'on';"
	"else echo 'off';";

static void prepare_launch(struct launch_plan *plan)
{
	AUTO_FREE char *php = probe_find(plan, "php");
	const char *settings = WRITE_DUMP;
	char answer[16] = "";

	if (php)
		probe_run(plan, (const char *[]){ php, "-r", question, NULL }, answer,
			  sizeof(answer));
	if (!strcmp(answer, "dumps"))
		return;
	if (!strcmp(answer, "cannot"))
		launch_remark(plan,
			      "PHP functions are unnamed without opcache's JIT; load opcache, "
			      "and not Xdebug");
	if (!strcmp(answer, "off")) {
		settings = WRITE_DUMP START_JIT;
		launch_remark(plan,
			      "turned on PHP's JIT, since only compiled functions have names");
	}
	if (!launch_write_file(plan, "jitprof.ini", settings, strlen(settings)))
		return;

	/* An empty entry stands for the usual directory. */
	AUTO_FREE char *entry =
		alloc_printf("%s%s", launch_get(plan, SCAN) ? "" : ":", plan->scratch);

	launch_append(plan, SCAN, ":", entry);
}

const struct runtime runtime_php = {
	.name = "PHP",
	.id = "php",
	.files = { "php", "php[-0-9]*", "libphp*.so" },
	.parse_logged_name = parse_name,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.leftovers = {
		{ "/tmp", "jit-", ".dump", { "opcache.jit_debug" } },
		{ "/tmp", "perf-", ".map", { "opcache.jit_debug" } },
	},
	.restart = {
		.value = RESTART_OPTIONS,
		.needs = "the opcache extension and no Xdebug",
		.is_too_old = php_build_lacks_jit,
		.upgrade = "PHP 8.1 or later",
		.when_embedded = "restart it with these lines in its php.ini: opcache.jit=tracing, "
				 "opcache.jit_buffer_size=64M and opcache.jit_debug=32",
	},
	.host_function = "execute_ex",
	.syntax = {
		.programs = LIST("php", "php[0-9]*"),
		.before_app = LIST("-f"),
		.with_value = LIST("-[cdz]"),
		.alone = LIST("-[cdz]?*", "-[nq]"),
	},
	.reader = &php_reader,
	.libraries = LIST("/vendor/", "/usr/share/php/"),
	.signs = {
		.routines = "JIT\\$\\$",
		.collectors = "zend_gc_collect_cycles",
		.compilers = "compile_(file|string)$|zend_jit_(trace_hot_|op_array)",
		.entry = "{main} ",
		.mark = ' ',
	},
};
