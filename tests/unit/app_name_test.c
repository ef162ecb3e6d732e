#include "unit.h"

#include "base/cleanup.h"
#include "runtime/app_name.h"

/* `text` has a bar between words. */
static struct proc_strings split(const char *text)
{
	struct proc_strings strings = { .data = strdup(text), .size = strlen(text) };

	for (char *bar = strings.data; (bar = strchr(bar, '|'));)
		*bar++ = '\0';
	return strings;
}

static void check(const char *command, const char *variables, const char *expected)
{
	CLEANUP(proc_strings_deinit) struct proc_strings arguments = split(command);
	CLEANUP(proc_strings_deinit) struct proc_strings environment = split(variables);
	AUTO_FREE char *app =
		app_name_find(&arguments, &environment, "/srv/shop/releases/20270104");

	if (strcmp(app ? app : "(none)", expected ? expected : "(none)") != 0)
		fail_msg("%s gave %s", command, app ? app : "none");
}

TEST(the_app_is_found_among_options)
{
	static const char *const cases[][2] = {
		{ "/jdk/bin/java|-Xmx1g|-cp|a.jar:b.jar|-Dkey=secret|shop.Main|secret",
		  "shop.Main" },
		{ "java|-jar|-Dkey=secret|/srv/shop.jar|secret", "shop.jar" },
		{ "java|--add-opens|a/b=c|-p|mods|-m|shop/shop.Main|secret", "shop.Main" },
		{ "java|--module=shop|secret", "shop" },
		{ "dotnet|exec|--depsfile|a.json|bin/Shop.dll|secret.dll", "Shop.dll" },
		{ "/venv/bin/python3.12|-u|-X|dev|-Wignore|/venv/bin/gunicorn|secret", "gunicorn" },
		{ "python|-m|http.server|secret", "http.server" },
		{ "python3|-um|shop|secret", "shop" },
		{ "python3|-mshop|secret", "shop" },
		{ "node|-r|./hook.js|--stack-size=900|--expose-gc|dist/main.js|secret", "main.js" },
		{ "node|--|server|secret", "server" },
		{ "deno|run|--allow-net|main.ts|secret", "main.ts" },
		{ "bun|run|index.tsx|secret", "index.tsx" },
		{ "php8.2|-d|key=secret|artisan|secret", "artisan" },
		{ "ruby|-Ilib|--yjit|bin/import|secret", "import" },
		{ "ruby|bin/rails|server|secret", "shop" },
		{ "ruby|/usr/bin/bundle|exec|rackup|-p|80|api.ru", "api.ru" },
		{ "ruby|/usr/bin/bundle|exec|import.rb|secret", "import.rb" },
		{ "ruby|/usr/bin/rackup|--host|secret.ru", "shop" },
		{ "puma 5.6.5 (tcp://secret:9292) [secret]", "shop" },
		{ "julia|-t|4|--project=.|fit.jl|secret", "fit.jl" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cases[i][0], "", cases[i][1]);
}

TEST(no_other_argument_is_taken_for_it)
{
	static const char *const commands[] = {
		"",
		"mysql|secret",
		"java|@arguments|secret",
		"java|--new-option|secret|Main",
		"java|-cp",
		"dotnet|run|secret",
		"python3|-c|secret",
		"python3|-uc|secret",
		"python3|-csecret|secret",
		"python3|-|secret",
		"python3|--|-|secret",
		"python3|-m",
		"python3.12 worker|secret",
		"node||secret",
		"node|.|secret",
		"node|-e|secret",
		"node|--eval=1|secret",
		"node|--title|secret|main.js",
		"deno|run|https://user:secret@host/main.ts",
		"deno|eval|secret",
		"php|-r|secret",
		"php|--|secret",
		"ruby|-e|secret",
		"julia|--eval=1|secret",
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		check(commands[i], "", NULL);
}

TEST(the_variable_wins_unless_it_is_empty)
{
	check("node|main.js", "A=secret|OTEL_SERVICE_NAME=shop|B=secret", "shop");
	check("./server|secret", "OTEL_SERVICE_NAME=shop", "shop");
	check("node|main.js", "OTEL_SERVICE_NAME=|OTEL_SERVICE_NAMES=secret", "main.js");
}

RUN(T(the_app_is_found_among_options), T(no_other_argument_is_taken_for_it),
    T(the_variable_wins_unless_it_is_empty))
