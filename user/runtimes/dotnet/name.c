#include "runtimes/dotnet/name.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/array.h"

/* What is nested more deeply than this is left as the runtime wrote it. */
#define MAX_DEPTH 12
#define MAX_ARITY 1000
#define FILE_HASH_LENGTH 64

struct writer {
	ARRAY(char) text;
	int depth;
};

/* A type, on its way from the outermost class in its name to the innermost. */
struct nesting {
	struct slice arguments; /* those of its generic arguments that no class has yet taken */
	size_t owed;		/* how many of them belong to classes that were left out */
	struct slice ordinal;	/* of the method whose closure was left out; or empty */
};

static const char *end_of(struct slice text)
{
	return text.start + text.length;
}

/* Steps over `prefix`, if the text starts with it. */
static bool skip(struct slice *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if ((size_t)text->length < length || memcmp(text->start, prefix, length) != 0)
		return false;
	*text = slice_between(text->start + length, end_of(*text));
	return true;
}

/* The first of the `wanted` characters that is outside all brackets, or `end`. */
static const char *find_outside_brackets(const char *start, const char *end, const char *wanted)
{
	for (size_t depth = 0; start < end; start++) {
		if (*start == '\\' && start + 1 < end)
			start++;
		else if (!depth && strchr(wanted, *start))
			break;
		else if (strchr("([<", *start))
			depth++;
		else if (depth && strchr(")]>", *start))
			depth--;
	}
	return start;
}

/* Takes from the text all that precedes one of the `stops` outside brackets. */
static struct slice take_until(struct slice *text, const char *stops)
{
	const char *start = text->start, *end = end_of(*text);

	*text = slice_between(find_outside_brackets(start, end, stops), end);
	return slice_between(start, text->start);
}

/* Takes from the text an opening bracket, its `inside` and a closing one; or else nothing. */
static bool take_bracketed(struct slice *text, const char *open, const char *close,
			   struct slice *inside)
{
	struct slice rest = *text;

	if (!skip(&rest, open))
		return false;

	struct slice found = take_until(&rest, close);

	if (!skip(&rest, close))
		return false;
	*text = rest;
	*inside = found;
	return true;
}

static void put(struct writer *out, struct slice text)
{
	for (int i = 0; i < text.length; i++)
		*array_add(&out->text) = text.start[i];
}

static void put_text(struct writer *out, const char *text)
{
	put(out, slice_of(text));
}

/* With a dot for each `mark`, and without escapes. */
static void put_dotted(struct writer *out, struct slice text, char mark)
{
	for (int i = 0; i < text.length; i++)
		if (text.start[i] != '\\')
			*array_add(&out->text) =
				(char)(text.start[i] == mark ? '.' : text.start[i]);
}

/* <OWNER>b__N is a lambda, and <OWNER>g__NAME|N a local function. */
static bool is_inner_function(struct slice method)
{
	struct slice owner;

	return take_bracketed(&method, "<", ">", &owner) && owner.length &&
	       (skip(&method, "b__") || skip(&method, "g__"));
}

/* <METHOD>d__N, or <METHOD>d for a lambda or a local function. */
static bool is_state_machine(struct slice class, struct slice *method)
{
	return take_bracketed(&class, "<", ">", method) && method->length && skip(&class, "d") &&
	       (!class.length || skip(&class, "__"));
}

/* <>c, <>c__N and <>c__DisplayClassN_M hold lambdas, and the variables that they capture. */
static bool is_closure(struct slice class)
{
	return skip(&class, "<>c") && (!class.length || skip(&class, "__"));
}

/* In the name of a class, the compiler writes each dot of a method's name as a dash. */
static void put_method(struct writer *out, struct slice method, const struct nesting *nesting,
		       char dot)
{
	struct slice owner;

	if (out->depth < MAX_DEPTH && is_inner_function(method) &&
	    take_bracketed(&method, "<", ">", &owner)) {
		out->depth++;
		put_method(out, owner, nesting, dot);
		out->depth--;
		if (skip(&method, "g__")) {
			put_text(out, ".");
			put(out, take_until(&method, "|"));
			return;
		}
		/* The method's ordinal tells the lambdas of one overload from those of another. */
		skip(&method, "b__");
		put_text(out, ".lambda#");
		put(out, nesting->ordinal);
		put_text(out, nesting->ordinal.length ? "." : "");
		put_dotted(out, method, '_');
		return;
	}
	/* Top-level statements, and constructors, whose names start with a dot of their own. */
	if (skip(&method, "<Main>$"))
		put_text(out, "Main");
	else if (!skip(&method, "."))
		skip(&method, (char[]){ dot, '\0' });
	put_dotted(out, method, dot);
}

/* A class that is declared with `file` is <FILE>FHASH__NAME. */
static void put_class(struct writer *out, struct slice class)
{
	const char *close = memchr(class.start, '>', (size_t) class.length);
	struct slice hash = slice_between(close ? close : class.start, end_of(class));

	if (skip(&hash, ">F") && hash.length > FILE_HASH_LENGTH) {
		struct slice name = slice_between(hash.start + FILE_HASH_LENGTH, end_of(class));

		if (skip(&name, "__")) {
			put(out, slice_between(class.start, close + 1));
			class = name;
		}
	}
	put(out, class);
}

static void put_type(struct writer *out, struct slice type, const struct slice *method);

/* Takes at most `count` types from a list with commas. */
static void put_types(struct writer *out, struct slice *list, size_t count)
{
	for (size_t i = 0; i < count && list->length; i++) {
		struct slice type = take_until(list, ",");

		skip(list, ",");
		put_text(out, i ? "," : "");
		/* It stands for any class, in code that they all share. */
		if (skip(&type, "System.__Canon"))
			put_text(out, "__Canon");
		out->depth++;
		if (out->depth > MAX_DEPTH)
			put(out, type);
		else
			put_type(out, type, NULL);
		out->depth--;
	}
}

static void put_arguments(struct writer *out, struct nesting *nesting, size_t count)
{
	if (!count || !nesting->arguments.length)
		return;
	put_text(out, "<");
	put_types(out, &nesting->arguments, count);
	put_text(out, ">");
}

/* Takes the classes' names: up to the generic arguments, or the marks of an array or a pointer. */
static struct slice take_path(struct slice *type)
{
	const char *start = type->start;
	struct slice inside;

	/* A name that the compiler made starts with a bracket. */
	do {
		take_bracketed(type, "<", ">", &inside);
		take_until(type, "+/.<[(&*");
	} while (skip(type, "+") || skip(type, "/") || skip(type, "."));
	return slice_between(start, type->start);
}

/* Takes from the end of a class's name the `N that says how many generic arguments it adds. */
static size_t take_arity(struct slice *class)
{
	const char *digits = end_of(*class);
	size_t arity = 0;

	while (digits > class->start && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits == class->start || digits[-1] != '`')
		return 0;
	for (const char *at = digits; at < end_of(*class) && arity < MAX_ARITY; at++)
		arity = 10 * arity + (size_t)(*at - '0');
	*class = slice_between(class->start, digits - 1);
	return arity;
}

/* Whether a closure is there only for what follows: the rest of the path, or else the method. */
static bool holds_source_function(struct slice path, const struct slice *method)
{
	struct slice inner;

	if (path.length)
		return take_bracketed(&path, "<", ">", &inner) && is_inner_function(inner);
	return method && is_inner_function(*method);
}

/* Returns whether the innermost class is a state machine. */
static bool put_path(struct writer *out, struct slice path, const struct slice *method,
		     struct nesting *nesting)
{
	bool is_machine = false;

	for (bool is_first = true; path.length; is_first = false) {
		struct slice class = take_until(&path, "+/"), body;

		if (!skip(&path, "+"))
			skip(&path, "/");
		if (nesting->arguments.length)
			nesting->owed += take_arity(&class);
		is_machine = !is_first && is_state_machine(class, &body);
		if (!is_first && is_closure(class) && holds_source_function(path, method)) {
			if (skip(&class, "<>c__DisplayClass"))
				nesting->ordinal = take_until(&class, "_");
			continue;
		}
		put_text(out, is_first ? "" : is_machine ? "." : "+");
		if (is_machine)
			put_method(out, body, nesting, '-');
		else
			put_class(out, class);
		put_arguments(out, nesting, nesting->owed);
		nesting->owed = 0;
	}
	return is_machine;
}

/* A state machine's MoveNext() is the body of the method that the machine is named for. */
static void put_call(struct writer *out, struct slice method, bool is_in_machine,
		     struct nesting *nesting)
{
	struct slice parameters;

	if (!is_in_machine || !skip(&method, "MoveNext()")) {
		put_text(out, ".");
		put_method(out, take_until(&method, "("), nesting, '.');
	}
	put_arguments(out, nesting, SIZE_MAX);
	if (take_bracketed(&method, "(", ")", &parameters)) {
		put_text(out, "(");
		put_types(out, &parameters, SIZE_MAX);
		put_text(out, ")");
	}
	put(out, method);
}

/* `method`, with its parameters, is optional. */
static void put_type(struct writer *out, struct slice type, const struct slice *method)
{
	struct slice path = take_path(&type), rest = type;
	struct nesting nesting = { 0 };

	/* Outside a signature, square brackets hold generic arguments or an array's bounds. */
	if (memchr(path.start, '`', (size_t)path.length) &&
	    (take_bracketed(&rest, "<", ">", &nesting.arguments) ||
	     take_bracketed(&rest, "[", "]", &nesting.arguments)) &&
	    nesting.arguments.length)
		type = rest;

	bool is_machine = put_path(out, path, method, &nesting);

	if (!method)
		put_arguments(out, &nesting, SIZE_MAX);
	put(out, type);
	if (method)
		put_call(out, *method, is_machine, &nesting);
}

/* Steps over what starts with `open`, and through `close` or to the end of the text. */
static bool skip_through(struct slice *text, const char *open, const char *close)
{
	if (!skip(text, open))
		return false;
	while (text->length && !skip(text, close))
		*text = slice_between(text->start + 1, end_of(*text));
	return true;
}

/*
 * Copies a signature, less the "class [Assembly]" before each type, and what can follow one: a
 * modifier, or the address of its method table, which differs from run to run.
 */
static char *copy_types(struct slice text)
{
	char *copy = alloc_bytes((size_t)text.length + 1), *out = copy;

	for (bool starts_type = false; text.length;) {
		if (starts_type && (skip(&text, "class ") || skip(&text, "valuetype "))) {
			skip_through(&text, "[", "]");
			starts_type = false;
		} else if (!skip_through(&text, " /* MT: ", "*/") &&
			   !skip_through(&text, " modreq(", ")") &&
			   !skip_through(&text, " modopt(", ")")) {
			starts_type = strchr("(,<[", *text.start);
			*out++ = *text.start++;
			text.length--;
		}
	}
	*out = '\0';
	return copy;
}

char *dotnet_name_method(struct slice signature)
{
	char *plain = copy_types(signature), *colons = strstr(plain, "::");
	struct writer out = { 0 };

	if (!colons)
		return plain;

	struct slice method = slice_of(colons + 2);

	put_type(&out, slice_between(plain, colons), &method);
	*array_add(&out.text) = '\0';
	free(plain);
	return out.text.items;
}
