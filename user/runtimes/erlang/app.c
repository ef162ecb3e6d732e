/* Which word of the emulator's command line names the application. */
#include "base/text.h"
#include "runtimes/erlang/runtime.h"

/* Gives NULL if there is no such word. */
static const char *find_word(const struct proc_strings *arguments, const char *wanted)
{
	const char *word = arguments->data;

	while (word && strcmp(word, wanted) != 0)
		word = proc_strings_next(arguments, word);
	return word;
}

/* The first value of those flags that starts as none of `dull`. The emulator's own come before. */
static const char *find_value(const struct proc_strings *arguments, const char *const *flags,
			      const char *const *dull)
{
	const char *flag = find_word(arguments, "--"), *word;

	for (; flag && strcmp(flag, "-extra") != 0 && (word = proc_strings_next(arguments, flag));
	     flag = word)
		if (text_is_any(flag, flags) && !text_starts_with_any(text_basename(word), dull))
			return word;
	return NULL;
}

/* Elixir and escript have command lines of their own, which come last. */
static const char *find_script(const struct proc_strings *arguments, bool is_elixir)
{
	const char *word = find_word(arguments, "-extra");

	while (word && (word = proc_strings_next(arguments, word))) {
		if (!is_elixir || text_ends_with(word, ".exs") ||
		    !strcmp(text_basename(word), "mix"))
			return word;
		if (text_is_any(word, LIST("+elixirc", "+iex")))
			return word + 1;
		/* The words after code are its own. */
		if (text_is_any(word, LIST("-e", "--eval", "--rpc-eval", "--")))
			break;
		if (!strcmp(word, "--cookie"))
			word = proc_strings_next(arguments, word);
	}
	return NULL;
}

const char *erlang_find_app(struct command *command)
{
	const struct proc_strings *arguments = command->arguments;
	const char *release = proc_strings_get(command->environment, "RELEASE_NAME");
	const char *module = find_value(arguments, LIST("-s", "-run", "-S"), NULL);

	if (release && *release)
		return release;
	if (module && text_is_any(module, LIST("elixir", "escript")))
		return find_script(arguments, !strcmp(module, "elixir"));
	return module
		       ?: find_value(arguments, LIST("-boot"), LIST("start", "no_dot_erlang"))
				  ?: find_value(arguments, LIST("-progname"), LIST("erl"));
}
