/* What runtimes/php/runtime.c and the reader of PHP agree on. */
#pragma once

/* It precedes "FUNCTION PATH:LINE", or only "FUNCTION" for one that is written in C. */
#define PHP_NAME_PREFIX "PHP:"

/* In a log: TRACE-N$NAME$LINE, JIT$NAME, and JIT$$NAME for code that is no function's. */
#define PHP_TRACE_PREFIX "TRACE-"
#define PHP_STUB_PREFIX "JIT$$"
