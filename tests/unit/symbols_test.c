#include <fcntl.h>

#include "base/cleanup.h"
#include "elf/demangle.h"
#include "elf/symbols.h"
#include "elf/vdso.h"
#include "unit.h"

TEST(a_symbol_that_would_expand_without_end_stays_mangled)
{
	char bomb[1024], *end = stpcpy(bomb, "_Z1fI1AIiiE");

	/* Each template argument holds the one before it twice. */
	for (int i = 1; i < 36; i++)
		end += sprintf(end, "S0_IS%c_S%c_E", i < 10 ? '0' + i : 'A' + i - 10,
			       i < 10 ? '0' + i : 'A' + i - 10);
	stpcpy(end, "Evv");

	AUTO_FREE char *name = demangle(bomb);

	assert_string_equal(name, bomb);
}

TEST(aliases_give_way_to_the_plainest_and_a_changed_file_gives_none)
{
	struct elf_file *file = elf_file_open(vdso_open());
	struct elf_symbols symbols;
	bool found = false;

	assert_non_null(file);
	elf_symbols_load(&symbols, file);
	for (size_t i = 0; i < symbols.sorted.count; i++) {
		AUTO_FREE char *name = elf_symbols_name(&symbols, &symbols.sorted.items[i]);

		assert_string_not_equal(name, "__vdso_clock_gettime");
		found |= !strcmp(name, "clock_gettime");
	}
	assert_true(found);
	append(file->fd, "x", 1);
	assert_null(elf_symbols_name(&symbols, &symbols.sorted.items[0]));
	elf_symbols_deinit(&symbols);
	elf_file_close(file);
}

RUN(T(a_symbol_that_would_expand_without_end_stays_mangled),
    T(aliases_give_way_to_the_plainest_and_a_changed_file_gives_none))
