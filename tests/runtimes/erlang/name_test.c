/* The names of Erlang's and Elixir's functions and applications, and whose the functions are. */
#include "unit/unit.h"

#include "base/cleanup.h"
#include "runtimes/erlang/name.h"
#include "runtimes/erlang/runtime.h"
#include "runtimes/erlang/source.h"

TEST(a_name_is_the_same_from_memory_and_from_a_log)
{
	static const struct {
		struct erlang_mfa mfa;
		const char *raw, *shown;
	} cases[] = {
		{ { "hot", "leaf", 2 }, "hot:leaf/2" },
		{ { "hot", "-main/0-lc$^0/1-0-", 1 }, "hot:'-main/0-lc$^0/1-0-'/1" },
		{ { "Odd", "it's\\", 0 }, "'Odd':'it\\'s\\\\'/0" },
		{ { "a", "", 0 }, "a:''/0" },
		{ { "Elixir.Shop.Cart", "total", 1 },
		  "'Elixir.Shop.Cart':total/1",
		  "Shop.Cart.total/1" },
		{ { "Elixir.A", "valid?", 1 }, "'Elixir.A':'valid?'/1", "A.valid?/1" },
		{ { "Elixir.A", "-", 2 }, "'Elixir.A':'-'/2", "A.-/2" },
		{ { "Elixir.A", "MACRO-field", 2 }, "'Elixir.A':'MACRO-field'/2", "A.field/1" },
		{ { "Elixir.A", "-b/1-fun-0-", 2 },
		  "'Elixir.A':'-b/1-fun-0-'/2",
		  "anonymous fn/2 in A.b/1" },
		{ { "Elixir.A", "-//2-fun-0-", 1 },
		  "'Elixir.A':'-//2-fun-0-'/1",
		  "anonymous fn/1 in A.//2" },
		{ { "Elixir.A", "-MACRO-b/3-fun-1-", 1 },
		  "'Elixir.A':'-MACRO-b/3-fun-1-'/1",
		  "anonymous fn/1 in A.b/2" },
		{ { "Elixir.A", "-b/1-lc$^0/1-0-", 1 },
		  "'Elixir.A':'-b/1-lc$^0/1-0-'/1",
		  "comprehension in A.b/1" },
		{ { "Elixir.Enum", "-map/2-lists^map/1-1-", 2 },
		  "'Elixir.Enum':'-map/2-lists^map/1-1-'/2",
		  "loop in Enum.map/2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *raw = erlang_raw_name(&cases[i].mfa);
		AUTO_FREE char *shown = erlang_shown_name(&cases[i].mfa);
		AUTO_FREE char *prologue = alloc_printf("$%s-CodeInfoPrologue", raw);
		CLEANUP(name_deinit) struct name logged = { 0 }, start = { 0 };

		assert_string_equal(raw, cases[i].raw);
		assert_string_equal(shown, cases[i].shown ?: raw);
		assert_true(erlang_parse_logged_name(raw, &logged) &&
			    erlang_parse_logged_name(prologue, &start));
		assert_string_equal(logged.function, shown);
		assert_string_equal(start.function, shown);
		assert_int_equal(logged.traits, 0);
		assert_int_equal(start.traits, CODE_UNCOMPILED);
	}
}

TEST(otp_elixir_and_dependencies_are_libraries)
{
	static const struct {
		const char *name, *source;
		bool is_library;
	} cases[] = {
		{ "erlang", NULL, true },
		{ "lists", "/build/otp/lib/stdlib/src/lists.erl", true },
		{ "Elixir.Enum", "/build/elixir/lib/elixir/lib/enum.ex", true },
		{ "Elixir.Plug.Conn", "/app/deps/plug/lib/plug/conn.ex", true },
		{ "cowboy", "/app/_build/default/lib/cowboy/src/cowboy.erl", true },
		{ "shop", "/app/src/shop.erl", false },
		{ "Elixir.Shop.Cart", "/app/lib/shop/cart.ex", false },
		/* A release has only the names that the compiler was given. */
		{ "lists", "lists.erl", true },
		{ "Elixir.Task.Supervised", "lib/task/supervised.ex", true },
		{ "elixir_module", "src/elixir_module.erl", true },
		{ "shop", "src/shop.erl", false },
		{ "Elixir.Tasks", "lib/tasks.ex", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct erlang_module module = { .source = cases[i].source,
						.has_full_source = cases[i].source &&
								   *cases[i].source == '/' };

		if (erlang_source_role(&module, cases[i].name) !=
		    (cases[i].is_library ? ROLE_LIBRARY : ROLE_APPLICATION))
			fail_msg("%s in %s", cases[i].name, cases[i].source);
	}
}

static struct proc_strings split(const char *text)
{
	struct proc_strings strings = { alloc_string(text), strlen(text) + 1 };

	for (char *at = strings.data; (at = strchr(at, ' '));)
		*at++ = '\0';
	return strings;
}

TEST(the_app_is_a_release_a_script_or_a_module)
{
	static const char *const cases[][3] = {
		{ "beam.smp -S 4 -- -progname erl -- -setcookie secret -s rabbit boot", "",
		  "rabbit" },
		{ "beam.smp -- -progname erl -boot /a/start -s elixir start_cli",
		  "RELEASE_NAME=shop", "shop" },
		{ "beam.smp -- -s elixir start_cli -extra --cookie a.exs shop.exs secret", "",
		  "shop.exs" },
		{ "beam.smp -- -s elixir start_cli -extra /bin/mix run a.exs", "", "/bin/mix" },
		{ "beam.smp -- -s elixir start_cli -extra +elixirc a.ex", "", "elixirc" },
		{ "beam.smp -- -s elixir start_cli -extra -e secret.exs", "", "" },
		{ "beam.smp -- -boot no_dot_erlang -run escript start -extra ./tool secret", "",
		  "./tool" },
		{ "beam.smp -- -progname erl -boot /a/releases/1/shop", "", "/a/releases/1/shop" },
		{ "beam.smp -- -progname a/bin/shop -boot /a/releases/1/start", "", "a/bin/shop" },
		{ "beam.smp -- -progname erl -eval secret -extra -s secret", "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(proc_strings_deinit) struct proc_strings arguments = split(cases[i][0]);
		CLEANUP(proc_strings_deinit) struct proc_strings environment = split(cases[i][1]);

		struct command command = { &arguments, &environment };

		assert_string_equal(erlang_find_app(&command) ?: "", cases[i][2]);
	}
}

RUN(T(a_name_is_the_same_from_memory_and_from_a_log), T(otp_elixir_and_dependencies_are_libraries),
    T(the_app_is_a_release_a_script_or_a_module))
