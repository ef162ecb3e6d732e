#include "base/cleanup.h"
#include "runtime/runtime.h"
#include "unit/unit.h"

#define ORDERS "instance void [Shop] Shop.Orders"

static void assert_named(const char *raw, const char *expected)
{
	CLEANUP(name_deinit) struct name tidy = runtime_parse_name(0, raw, NAMES_TIDY);
	CLEANUP(name_deinit) struct name untouched = runtime_parse_name(0, raw, NAMES_RAW);

	assert_string_equal(tidy.function, expected);
	assert_string_equal(untouched.function, raw);
}

TEST(a_state_machine_is_its_method)
{
	assert_named(ORDERS "+<LoadAsync>d__4::MoveNext()[Optimized]", "Shop.Orders.LoadAsync");
	assert_named(ORDERS "::LoadAsync(int32)", "Shop.Orders.LoadAsync(int32)");
	assert_named("void [Shop] Program+<<Main>$>d__0::MoveNext()", "Program.Main");
	assert_named(ORDERS
		     "+<System-Collections-Generic-IEnumerable<Pair<K\\,V>>-GetEnumerator>d__5"
		     "::MoveNext()",
		     "Shop.Orders.System.Collections.Generic.IEnumerable<Pair<K,V>>.GetEnumerator");
}

TEST(lambdas_and_local_functions_are_inside_their_method)
{
	assert_named(ORDERS "+<>c::<Load>b__2_1(class Shop.Order)",
		     "Shop.Orders.Load.lambda#2.1(Shop.Order)");
	assert_named(ORDERS "::<.ctor>b__7_0()", "Shop.Orders.ctor.lambda#7.0()");
	assert_named(ORDERS "+<>c__DisplayClass2_0::<Load>g__Tax|0(int32)",
		     "Shop.Orders.Load.Tax(int32)");
	assert_named(ORDERS "+<>c+<<-ctor>b__7_0>d::MoveNext()", "Shop.Orders.ctor.lambda#7.0");
	assert_named(ORDERS "+<>c__DisplayClass3_1+<<Load>b__2>d::MoveNext()",
		     "Shop.Orders.Load.lambda#3.2");
	assert_named(
		"void [Shop] Program+<>c__DisplayClass0_0+<<<Main>$>g__Request|1>d::MoveNext()",
		"Program.Main.Request");
}

TEST(the_lambdas_of_overloads_stay_apart)
{
	assert_named(ORDERS "+<>c__DisplayClass2_0::<Load>b__0()", "Shop.Orders.Load.lambda#2.0()");
	assert_named(ORDERS "+<>c__DisplayClass3_0::<Load>b__0()", "Shop.Orders.Load.lambda#3.0()");
}

TEST(what_the_source_lacks_takes_no_name_from_it)
{
	assert_named(ORDERS "+<>c::.ctor()", "Shop.Orders+<>c.ctor()");
	assert_named(ORDERS "+<>c__DisplayClass2_0::.ctor()",
		     "Shop.Orders+<>c__DisplayClass2_0.ctor()");
	assert_named(ORDERS "+<Rows>d__1::System.IDisposable.Dispose()",
		     "Shop.Orders.Rows.System.IDisposable.Dispose()");
	assert_named(ORDERS "+Enumerator::MoveNext()", "Shop.Orders+Enumerator.MoveNext()");
	assert_named(ORDERS "::<Clone>$()", "Shop.Orders.<Clone>$()");
	assert_named("void [Shop] Program::<Main>(string[])", "Program.<Main>(string[])");
	assert_named("void [F] M+Pipe #1 at line 5@5-1::Invoke(int32)",
		     "M+Pipe #1 at line 5@5-1.Invoke(int32)");
}

TEST(generic_arguments_go_with_their_class)
{
	assert_named(
		"void [A] "
		"Builder`1+Box`1[System.Int32,Http+<Process>d__237`1[System.__Canon]]::MoveNext()",
		"Builder<System.Int32>+Box<Http.Process<__Canon>>.MoveNext()");
	assert_named(
		"!0 [A] Cache`1+<>c__DisplayClass3_1`1[System.Byte[],System.Int64]::<Get>b__2()",
		"Cache<System.Byte[]>.Get.lambda#3.2<System.Int64>()");
	assert_named(
		ORDERS
		"::Add(valuetype [B]Map`2/Entry<int32,class [C]List`1<!!0>>[]&,int32[0...,0...])",
		"Shop.Orders.Add(Map<int32,List<!!0>>+Entry[]&,int32[0...,0...])");
	assert_named("void [A] <>z__Array`1[System.Double]::ICollection<T>.CopyTo(!0[])",
		     "<>z__Array<System.Double>.ICollection<T>.CopyTo(!0[])");
}

TEST(addresses_modifiers_and_hashes_are_left_out)
{
	assert_named(
		"A.Task /* MT: 0x7f19ca4bd708 */ [Hosted Assembly] dynamicClass::lambda_method1("
		"A.Closure /* MT: 0x7f19cdd2c8e0 */,A.Span`1 /* MT: 0x7f19cad0f3b0 */<object>)",
		"dynamicClass.lambda_method1(A.Closure,A.Span<object>)");
	assert_named("void modreq([A]B.Init) [C] D::set_E(int32& modreq([A]B.In),bool)",
		     "D.set_E(int32&,bool)");
	assert_named("void [A] "
		     "B.<Regex_g>F0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF"
		     "__Email_0::Scan()",
		     "B.<Regex_g>Email_0.Scan()");
}

/* Whatever the rest is, the end of the method's name must come through. */
static void assert_survives(const char *type, const char *method, const char *parameters)
{
	AUTO_FREE char *raw = alloc_printf("void [A] %s::%sZ(%s)", type, method, parameters);
	CLEANUP(name_deinit) struct name name = runtime_parse_name(0, raw, NAMES_TIDY);

	assert_non_null(strchr(name.function, 'Z'));
	assert_true(strlen(name.function) < 2 * strlen(raw));
}

TEST(any_pieces_in_any_order_are_safe)
{
	static const char *const pieces[] = {
		"<",	   ">",	      "[",  "]",  "(",	     ")", ",",	 "+",
		"/",	   ".",	      "\\", "`",  "`2",	     "a", "<>c", "__DisplayClass1_",
		"<a>b__1", "<a>d__1", ">d", ">F", "<Main>$", "&"
	};
	unsigned seed = 1;

	for (int round = 0; round < 20000; round++) {
		char parts[3][256] = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			for (char *end = parts[i]; end < parts[i] + 200 && rand_r(&seed) % 8;)
				end = stpcpy(end,
					     pieces[(size_t)rand_r(&seed) % ARRAY_SIZE(pieces)]);
		assert_survives(parts[0], parts[1], parts[2]);
	}
}

static char *nest(const char *open, const char *close, size_t depth)
{
	char *text = alloc_bytes(depth * (strlen(open) + strlen(close)) + 2), *end = text;

	for (size_t i = 0; i < 2 * depth + 1; i++)
		end = stpcpy(end, i < depth ? open : i == depth ? "a" : close);
	return text;
}

TEST(deep_nesting_is_safe)
{
	AUTO_FREE char *type = nest("A`1[", "]", 20000), *method = nest("<", ">b__0", 20000);

	assert_survives(type, method, type);
}

RUN(T(a_state_machine_is_its_method), T(lambdas_and_local_functions_are_inside_their_method),
    T(the_lambdas_of_overloads_stay_apart), T(what_the_source_lacks_takes_no_name_from_it),
    T(generic_arguments_go_with_their_class), T(addresses_modifiers_and_hashes_are_left_out),
    T(any_pieces_in_any_order_are_safe), T(deep_nesting_is_safe))
