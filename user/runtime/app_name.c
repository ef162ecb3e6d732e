#include "runtime/app_name.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"
#include "base/text.h"

#define SERVICE_VARIABLE "OTEL_SERVICE_NAME"
#define MOST_OPTIONS 1000
/* No pattern looks further into a word. */
#define MATCHED_LENGTH 100

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define JAVASCRIPT_FILES LIST("*.[jt]s", "*.[cm][jt]s", "*.[jt]sx")
#define PYTHON_FLAG "[bBdEiIOPqRsSuvx]"

/* A command line's form. The lists hold patterns for fnmatch(), and are tried in this order. */
struct syntax {
	const char *const *programs;
	const char *const *without_app; /* options after which every word is the app's own */
	const char *const *before_app;	/* options whose value is the app */
	const char *const *with_value;	/* options that take the next word */
	const char *const *alone;	/* options that do not, and subcommands */
	const char *joined;		/* an option that has the app in the same word */
	const char *const *apps;	/* where any other word is a subcommand */
};

static const struct syntax syntaxes[] = {
	{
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
	{
		.programs = LIST("dotnet"),
		.with_value = LIST("--runtimeconfig", "--depsfile", "--additionalprobingpath",
				   "--additional-deps", "--fx-version", "--roll-forward"),
		.alone = LIST("exec"),
		.apps = LIST("*.dll"),
	},
	{
		.programs = LIST("python", "python[23]", "python[23].[0-9]*"),
		.joined = "-m",
		.before_app =
			LIST("--", "-m", "-" PYTHON_FLAG "m", "-" PYTHON_FLAG PYTHON_FLAG "m"),
		.with_value = LIST("-[WX]", "--check-hash-based-pycs"),
		.alone = LIST("-[WX]?*", "-" PYTHON_FLAG, "-" PYTHON_FLAG PYTHON_FLAG,
			      "-" PYTHON_FLAG PYTHON_FLAG PYTHON_FLAG),
	},
	{
		.programs = LIST("node", "nodejs"),
		.without_app = LIST("--eval*", "--print*", "--run*"),
		.before_app = LIST("--"),
		.with_value = LIST("-[rC]", "--require", "--import", "--loader", "--conditions",
				   "--experimental-loader", "--env-file"),
		.alone = LIST("--*=*", "--no-*", "--enable-source-maps", "--expose[-_]gc",
			      "--inspect", "--inspect-brk", "--perf[-_]prof",
			      "--perf[-_]basic[-_]prof", "--interpreted[-_]frames*", "--jitless",
			      "--harmony*", "--trace-warnings", "--trace-deprecation",
			      "--preserve-symlinks*", "--abort[-_]on[-_]uncaught[-_]exception",
			      "--use-*-ca", "--experimental-*-modules", "--experimental-*-types",
			      "--watch"),
	},
	{
		.programs = LIST("deno"),
		.alone = LIST("run", "serve", "--*=*", "-[AERNSWq]", "--allow-*", "--deny-*",
			      "--unstable*", "--no-*", "--cached-only", "--quiet", "--watch"),
		.apps = JAVASCRIPT_FILES,
	},
	{
		.programs = LIST("bun"),
		.without_app = LIST("--eval*", "--print*"),
		.with_value = LIST("-r", "--preload"),
		.alone = LIST("run", "--*=*", "--bun", "--smol", "--hot", "--watch"),
		.apps = JAVASCRIPT_FILES,
	},
	{
		.programs = LIST("php", "php[0-9]*"),
		.before_app = LIST("-f"),
		.with_value = LIST("-[cdz]"),
		.alone = LIST("-[cdz]?*", "-[nq]"),
	},
	{
		.programs = LIST("ruby", "ruby[0-9]*"),
		.before_app = LIST("--"),
		.with_value = LIST("-[CEIr]"),
		.alone = LIST("-[CEIr]?*", "-[SWw]", "-W[0-2]", "-W:*", "--*=*", "--jit",
			      "--[yz]jit*", "--enable-*", "--disable-*"),
	},
	{
		.programs = LIST("julia"),
		.without_app = LIST("--ev*", "--pri*"),
		.before_app = LIST("--"),
		.with_value = LIST("-[tpJ]", "--threads", "--procs", "--sysimage"),
		.alone = LIST("--*=*", "-[tpJ]?*", "-[Og][0-3]", "-[iq]", "--project"),
	},
};

static bool is_among(const char *const *patterns, const char *word)
{
	char start[MATCHED_LENGTH] = "";

	memcpy(start, word, strnlen(word, sizeof(start) - 1));
	for (; patterns && *patterns; patterns++)
		if (!fnmatch(*patterns, start, 0))
			return true;
	return false;
}

/* A process that has set its title has that, with blanks in it, in place of its program. */
static const struct syntax *find_syntax(const char *program)
{
	for (size_t i = 0; !strchr(program, ' ') && i < ARRAY_SIZE(syntaxes); i++)
		if (is_among(syntaxes[i].programs, text_basename(program)))
			return &syntaxes[i];
	return NULL;
}

/* The first word that is no known option or its value; or NULL. */
static const char *skip_options(const struct syntax *syntax, const struct proc_strings *arguments)
{
	const char *word = arguments->data;

	for (size_t i = 0; word && i < MOST_OPTIONS; i++) {
		word = proc_strings_next(arguments, word);
		if (!word || is_among(syntax->without_app, word))
			return NULL;
		if (is_among(syntax->before_app, word))
			return proc_strings_next(arguments, word);
		if (syntax->joined && text_after(word, syntax->joined))
			return text_after(word, syntax->joined);
		if (is_among(syntax->with_value, word))
			word = proc_strings_next(arguments, word);
		else if (!is_among(syntax->alone, word))
			return word;
	}
	return NULL;
}

/* Not an unknown option, a file of more arguments, or a URL, which can hold a password. */
static bool is_app(const struct syntax *syntax, const char *word)
{
	const char *name = text_basename(word);

	return !strchr("-@", *word) && !strpbrk(word, ":?=") && name[strspn(name, ".")] &&
	       strlen(name) <= NAME_MAX && (!syntax->apps || is_among(syntax->apps, name));
}

char *app_name_find(const struct proc_strings *arguments, const struct proc_strings *environment)
{
	const char *service = proc_strings_get(environment, SERVICE_VARIABLE);

	if (service && *service)
		return alloc_printf("%.*s", NAME_MAX, service);

	const struct syntax *syntax = arguments->size ? find_syntax(arguments->data) : NULL;
	const char *word = syntax ? skip_options(syntax, arguments) : NULL;

	return word && is_app(syntax, word) ? alloc_string(text_basename(word)) : NULL;
}
