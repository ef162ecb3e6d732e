/* The names of Erlang's and Elixir's functions. */
#pragma once

#include "runtime/name.h"

struct erlang_mfa {
	const char *module;
	const char *function;
	unsigned arity;
};

/* As the emulator logs it: hot:leaf/2, or 'Elixir.Shop':total/1. The caller frees it. */
char *erlang_raw_name(const struct erlang_mfa *mfa);

/* The same, but Elixir's read as in its stack traces: Shop.total/1. */
char *erlang_shown_name(const struct erlang_mfa *mfa);

bool erlang_parse_logged_name(const char *raw, struct name *name);
