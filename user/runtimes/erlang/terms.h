/* The two kinds of Erlang term that the reader needs. Their text stays in the process's cache. */
#pragma once

#include "runtimes/erlang/process.h"

/* These give NULL for a word that is no such term. */
const char *erlang_read_atom(struct erlang_process *erlang, uint64_t term);
/* It is a list of characters, in a module's constants. */
const char *erlang_read_string(struct erlang_process *erlang, uint64_t term);
