#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/command.h"

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} commands[] = {
		{ "record", command_record },	{ "report", command_report },
		{ "resolve", command_resolve }, { "dump", command_dump },
		{ "lookup", command_lookup },	{ "doctor", command_doctor },
	};

	if (argc == 2 && !strcmp(argv[1], "--version")) {
		puts("jitprof " VERSION);
		return finish_stdout();
	}
	if (argc < 2 || argv[1][0] == '-')
		return command_record(argc, argv);
	if (!strcmp(argv[1], "help"))
		print_help();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	usage_error("unknown subcommand '%s'; see jitprof --help", argv[1]);
}
