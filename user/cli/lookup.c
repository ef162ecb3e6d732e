/* jitprof lookup: the name at one address and time. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "jit/index.h"

static int print_name(const struct jit_index *index, const char *path, uint64_t address,
		      uint64_t time)
{
	const struct jit_code *code = jit_index_find(index, address, time).code;

	if (!code || !code->name[0]) {
		log_line("%s names no code at 0x%" PRIx64 "%s", path, address,
			 time == UINT64_MAX ? "" : " at that time");
		return EXIT_FAILURE;
	}

	AUTO_FREE char *name = text_clean(code->name);

	puts(name);
	return finish_stdout();
}

int command_lookup(int argc, char **argv)
{
	CLEANUP(jit_index_deinit) struct jit_index index;
	uint64_t address, time = UINT64_MAX;
	struct error error;

	jit_index_init(&index);
	next_option(argc, argv, ":", (const struct option[]){ { 0 } });
	argc -= optind;
	argv += optind;
	if (argc < 2 || argc > 3)
		usage_error("lookup takes FILE ADDRESS [TIME_NS]; see jitprof --help");

	const char *digits = argv[1];

	if (!text_read_hex(&digits, &address) || *digits)
		usage_error("bad address '%s'; give it in hexadecimal, such as 0x7f12ab34",
			    argv[1]);
	if (argc == 3)
		time = parse_integer("TIME_NS", argv[2], 0, UINT64_MAX);
	if (!jit_index_load(&index, argv[0], &error))
		return report_failure(&error);
	return print_name(&index, argv[0], address, time);
}
