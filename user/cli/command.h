/* The subcommands. Each gets the arguments from its own name on, and returns the exit status. */
#pragma once

#define EXIT_USAGE 2

int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_resolve(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_lookup(int argc, char **argv);
