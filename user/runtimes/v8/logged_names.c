#include "runtimes/v8/logged_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

static const struct tier {
	const char *name;
	unsigned traits;
	char marker;
} tiers[] = {
	{ "interpreted", CODE_UNCOMPILED | CODE_STAND_IN | CODE_FALSE_LINES, '~' },
	{ "baseline", CODE_FALSE_LINES, '^' },
	{ "maglev", 0, '+' },
	{ "turbofan", 0, '*' },
};

static const char *after_kind(const char *raw)
{
	/* All but the first are from before V8 10. */
	static const char *const kinds[] = { "JS:",	     "Eval:",	  "Script:",
					     "LazyCompile:", "Function:", "InterpretedFunction:" };
	const char *rest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !rest; i++)
		rest = text_after(raw, kinds[i]);
	return rest;
}

/* Steps over a marker such as "*", "+'" or, for on-stack replacement, "o*". */
static const struct tier *read_tier(const char **text)
{
	const char *at = *text + (**text == 'o');

	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
		if (*at == tiers[i].marker) {
			*text = at + 1 + (at[1] == '\'');
			return &tiers[i];
		}
	}
	return NULL;
}

/* Compiled JavaScript always has a frame. A stub, a trampoline or WebAssembly may not. */
bool v8_calls_from_frame(const char *raw)
{
	const char *text = after_kind(raw);
	const struct tier *tier = text ? read_tier(&text) : NULL;

	return tier && !(tier->traits & CODE_UNCOMPILED);
}

/* Both the name, as in "get size", and the path can hold spaces. */
static const char *find_separator(const char *text)
{
	const char *separator = strstr(text, " file://");

	if (!separator)
		separator = strstr(text, " /");
	if (!separator)
		separator = strstr(text, " [worker eval]");
	return separator ? separator : strrchr(text, ' ');
}

/* NAME-INDEX-liftoff, or -turbofan. */
static bool parse_wasm(const char *text, struct name *name)
{
	const char *tier = strrchr(text, '-');

	if (!tier || (strcmp(tier, "-liftoff") != 0 && strcmp(tier, "-turbofan") != 0))
		return false;

	const char *index = memrchr(text, '-', (size_t)(tier - text));

	name->function = alloc_printf("%.*s", (int)((index ? index : tier) - text), text);
	name->tier = slice_of(tier + 1);
	return true;
}

/* KIND:MARKERNAME PATH:LINE:COLUMN */
bool v8_parse_name(const char *raw, struct name *name)
{
	const char *text = after_kind(raw);

	if (text_after(raw, "Builtin:") || text_after(raw, "BytecodeHandler:")) {
		name->function = alloc_string(raw);
		name->traits = CODE_UNCOMPILED;
		name->role = ROLE_RUNTIME;
		return true;
	}
	if (!text)
		return false;
	name->traits = CODE_DAMAGED_LINES;
	if (parse_wasm(text, name))
		return true;

	const struct tier *tier = read_tier(&text);
	const char *separator = find_separator(text), *end = strchr(text, '\0');
	const char *column = separator ? text_before_number(separator, end) : NULL;
	const char *line = column ? text_before_number(separator, column) : NULL;
	struct slice function = slice_between(text, separator ? separator : end);

	if (line) {
		name->line = (uint32_t)strtoul(line + 1, NULL, 10);
		name->column = (uint32_t)strtoul(column + 1, NULL, 10);
		end = name->line ? line : column;
	} else if (column) {
		/* Before V8 11 there is only a line. */
		name->line = (uint32_t)strtoul(column + 1, NULL, 10);
		end = name->line ? column : end;
	}
	/* Bytecode that V8 has given up on optimising has no marker. */
	if (!tier && column)
		tier = &tiers[0];
	if (tier) {
		name->tier = slice_of(tier->name);
		name->traits |= tier->traits;
	}
	name->function = function.length ? slice_copy(function) : alloc_string(V8_ANONYMOUS);
	name->path = slice_copy(slice_between(separator ? separator + 1 : end, end));
	return true;
}

/* RegExp:PATTERN, or from V8 13 on such as RegExp.> src: 'a+' flags: 'g' */
bool v8_parse_pattern(const char *raw, struct name *name)
{
	const char *bare = text_after(raw, "RegExp:");
	const char *source = text_after(raw, "RegExp.") ? strstr(raw, " src: ") : NULL;
	const char *quoted = source ? text_after(source, " src: '") : NULL;

	if (!bare && !source)
		return false;
	*name = (struct name){
		.function = alloc_string("RegExp"),
		.traits = CODE_UNCOMPILED | CODE_HOLDS_DATA,
		.role = ROLE_RUNTIME,
		.pattern = quoted ? name_find_pattern(quoted, "' flags: '", "'")
				  : slice_of(bare ?: ""),
		.with_pattern = raw,
	};
	return true;
}

bool v8_is_interpreter(const char *name)
{
	const char *builtin = text_after(name, "Builtin:") ?: text_after(name, "Builtins_");

	return builtin && text_after(builtin, "InterpreterEntryTrampoline");
}
