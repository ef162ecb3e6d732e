/* What the subcommands share in reading their arguments and in ending. */
#pragma once

#include <getopt.h>
#include <regex.h>
#include <stdint.h>

#include "base/error.h"
#include "profile/profile.h"

/* Says what is wrong and exits with EXIT_USAGE. */
__attribute__((noreturn, format(printf, 1, 2))) void usage_error(const char *format, ...);

/* getopt_long(), except that it deals with -h, unknown options and missing values by exiting. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* These exit on a bad value. `what` names the option or argument. */
uint64_t parse_integer(const char *what, const char *text, uint64_t low, uint64_t high);
uint64_t parse_size(const char *what, const char *text, uint64_t low, uint64_t high);
uint64_t parse_duration(const char *what, const char *text); /* these two give nanoseconds */
uint64_t parse_time(const char *what, const char *text, uint64_t now);
struct label_text parse_label(char *text);
void parse_pattern(const char *what, const char *text, regex_t *pattern);

__attribute__((noreturn)) void print_help(void);

/* These return an exit status. */
int report_failure(const struct error *error);
int finish_stdout(void);
