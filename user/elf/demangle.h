/* C++ and Rust symbols as their programmers wrote them, less parameters and hashes. */
#pragma once

/* Returns a copy of `symbol` if it is not mangled. The caller frees the result. */
char *demangle(const char *symbol);
