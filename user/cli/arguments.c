#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/macros.h"
#include "cli/command.h"

EMBED(help_text, "user/cli/help.txt");

void usage_error(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_line("%s", message);
	exit(EXIT_USAGE);
}

void print_help(void)
{
	fputs(help_text, stdout);
	exit(finish_stdout());
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	opterr = 0;

	int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == ':')
		usage_error("%s needs a value; see jitprof --help", argv[optind - 1]);
	if (option != '?')
		return option;
	if (optopt == 'h' || !strcmp(argv[optind - 1], "--help"))
		print_help();
	if (optopt > 0 && optopt <= CHAR_MAX)
		usage_error("unknown option -%c; see jitprof --help", optopt);
	usage_error("unknown option %s; see jitprof --help", argv[optind - 1]);
}

/* strtoull() alone would take blanks and a sign. */
static bool read_digits(const char *text, uint64_t *value, char **end)
{
	errno = 0;
	*value = strtoull(text, end, 10);
	return isdigit((unsigned char)*text) && !errno;
}

uint64_t parse_integer(const char *what, const char *text, uint64_t low, uint64_t high)
{
	uint64_t value;
	char *end;

	if (!read_digits(text, &value, &end) || *end || value < low || value > high)
		usage_error("bad value '%s' for %s; give a whole number from %" PRIu64
			    " to %" PRIu64,
			    text, what, low, high);
	return value;
}

static uint64_t size_unit(const char *suffix)
{
	static const char *const names[][3] = { { "", "B", "" },
						{ "K", "KB", "KiB" },
						{ "M", "MB", "MiB" },
						{ "G", "GB", "GiB" },
						{ "T", "TB", "TiB" } };

	for (size_t power = 0; power < ARRAY_SIZE(names); power++)
		for (size_t i = 0; i < ARRAY_SIZE(*names); i++)
			if (!strcasecmp(suffix, names[power][i]))
				return 1ULL << 10 * power;
	return 0;
}

uint64_t parse_size(const char *what, const char *text, uint64_t low, uint64_t high)
{
	char range[64], *end;
	uint64_t value;

	if (high == UINT64_MAX)
		snprintf(range, sizeof(range), "of %" PRIu64 "K or more, such as 500M or 2G",
			 low / KIB);
	else
		snprintf(range, sizeof(range), "from %" PRIu64 "K to %" PRIu64 "M", low / KIB,
			 high / MIB);
	if (!read_digits(text, &value, &end) ||
	    __builtin_mul_overflow(value, size_unit(end), &value) || value < low || value > high)
		usage_error("bad value '%s' for %s; give a size %s", text, what, range);
	return value;
}

uint64_t parse_duration(const char *what, const char *text)
{
	uint64_t span;

	if (!calendar_read_span(text, &span) || span < MILLISECOND)
		usage_error("bad value '%s' for %s; give a positive number of seconds, such as 30 "
			    "or 0.5, or a span such as 15m, 2h or 7d",
			    text, what);
	return span;
}

uint64_t parse_time(const char *what, const char *text, uint64_t now)
{
	uint64_t time;

	if (!calendar_read_time(text, now, &time))
		usage_error("bad value '%s' for %s; give a time such as 2026-03-01T03:10:00Z, "
			    "03:10, -15m, or Unix seconds",
			    text, what);
	return time;
}

struct label_text parse_label(char *text)
{
	size_t length =
		strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	if (!length || isdigit((unsigned char)*text) || text[length] != '=' || !text[length + 1] ||
	    strlen(text) > LABEL_VALUE_MAX)
		usage_error("bad value '%s' for --label; give KEY=VALUE, of up to %d bytes, with "
			    "letters, digits and _ in the key",
			    text, LABEL_VALUE_MAX);
	text[length] = '\0';
	return (struct label_text){ text, text + length + 1 };
}

void parse_pattern(const char *what, const char *text, regex_t *pattern)
{
	int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	char why[128];

	if (!code)
		return;
	regerror(code, pattern, why, sizeof(why));
	usage_error("bad pattern '%s' for %s: %s; put \\ before a bracket or a star to match it",
		    text, what, why);
}

int report_failure(const struct error *error)
{
	log_line("%s", error->message);
	return EXIT_FAILURE;
}

int finish_stdout(void)
{
	if ((!fflush(stdout) && !ferror(stdout)) || errno == EPIPE)
		return EXIT_SUCCESS;
	log_line("cannot write standard output: %m; redirect it elsewhere");
	return EXIT_FAILURE;
}
