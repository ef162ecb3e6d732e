#include "runtimes/erlang/name.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"

#define PROLOGUE "-CodeInfoPrologue"
#define ELIXIR "Elixir."
#define MACRO "MACRO-"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define WORD LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Returns the atom as Erlang writes it. Control characters are left to the profile's cleaning. */
static char *quote(const char *atom)
{
	char *quoted = alloc_bytes(2 * strlen(atom) + 3), *out = quoted;
	bool is_plain = strspn(atom, LOWER) && !atom[strspn(atom, WORD)];

	if (!is_plain)
		*out++ = '\'';
	for (; *atom; atom++) {
		if (*atom == '\'' || *atom == '\\')
			*out++ = '\\';
		*out++ = *atom;
	}
	if (!is_plain)
		*out++ = '\'';
	*out = '\0';
	return quoted;
}

/* Takes one from the start of `*text`. */
static char *unquote(const char **text)
{
	const char *at = *text;
	bool is_quoted = *at == '\'';
	char *atom = alloc_bytes(strlen(at) + 1), *out = atom;

	for (at += is_quoted; *at && !strchr(is_quoted ? "'" : ":/", *at); at++) {
		at += *at == '\\' && at[1];
		*out++ = *at;
	}
	*out = '\0';
	*text = at + (is_quoted && *at);
	return atom;
}

char *erlang_raw_name(const struct erlang_mfa *mfa)
{
	AUTO_FREE char *module = quote(mfa->module), *function = quote(mfa->function);

	return alloc_printf("%s:%s/%u", module, function, mfa->arity);
}

/* A macro's function has the caller's environment as one more argument. */
static char *elixir_function(const char *module, struct slice function, unsigned long arity)
{
	int skipped =
		function.length > (int)strlen(MACRO) && arity && text_after(function.start, MACRO)
			? (int)strlen(MACRO)
			: 0;

	return alloc_printf("%s.%.*s/%lu", module, function.length - skipped,
			    function.start + skipped, arity - !!skipped);
}

/* The compiler lifts code out of total/1 as -total/1-fun-0-, or -total/1-lc$^0/1-0-. */
static const char *find_lifted_kind(const char *function, const char **slash)
{
	static const char *const kinds[][2] = {
		{ "-fun-", "anonymous fn" }, { "-inlined-", "anonymous fn" },
		{ "-lc$", "comprehension" }, { "-lbc$", "comprehension" },
		{ "-mc$", "comprehension" }, { "-after$", "after block" },
		{ "-lists^", "loop" },
	};

	for (*slash = function; *function == '-' && (*slash = strchr(*slash + 1, '/'));) {
		size_t digits = strspn(*slash + 1, DIGITS);

		for (size_t i = 0; digits && i < ARRAY_SIZE(kinds); i++)
			if (text_after(*slash + 1 + digits, kinds[i][0]))
				return kinds[i][1];
	}
	return NULL;
}

char *erlang_shown_name(const struct erlang_mfa *mfa)
{
	const char *module = text_after(mfa->module, ELIXIR), *slash;

	if (!module)
		return erlang_raw_name(mfa);

	const char *kind = find_lifted_kind(mfa->function, &slash);

	if (!kind)
		return elixir_function(module, slice_of(mfa->function), mfa->arity);

	AUTO_FREE char *outer = elixir_function(module, slice_between(mfa->function + 1, slash),
						strtoul(slash + 1, NULL, 10));

	return text_ends_with(kind, "fn") ? alloc_printf("%s/%u in %s", kind, mfa->arity, outer)
					  : alloc_printf("%s in %s", kind, outer);
}

/* Returns NULL unless it is the name of one of Elixir's functions. */
static char *show_logged_elixir(const char *text)
{
	if (!text_after(text, "'" ELIXIR))
		return NULL;

	AUTO_FREE char *module = unquote(&text);

	if (*text++ != ':')
		return NULL;

	AUTO_FREE char *function = unquote(&text);

	if (*text++ != '/' || !*text || text[strspn(text, DIGITS)])
		return NULL;
	return erlang_shown_name(
		&(struct erlang_mfa){ module, function, (unsigned)strtoul(text, NULL, 10) });
}

/* MODULE:NAME/ARITY, after a "$" in the map. A function's prologue has a record of its own. */
bool erlang_parse_logged_name(const char *raw, struct name *name)
{
	raw += *raw == '$';

	bool is_prologue = text_ends_with(raw, PROLOGUE);
	AUTO_FREE char *bare = alloc_printf(
		"%.*s", (int)(strlen(raw) - (is_prologue ? strlen(PROLOGUE) : 0)), raw);

	name->function = show_logged_elixir(bare) ?: alloc_string(bare);
	name->traits = is_prologue ? CODE_UNCOMPILED : 0;
	name->role = text_after(raw, "global::") ? ROLE_RUNTIME : ROLE_UNKNOWN;
	return true;
}
