/* The forms of the names that PHP's JIT logs. */
#pragma once

/* In a log: TRACE-N$NAME$LINE, JIT$NAME, and JIT$$NAME for code that is no function's. */
#define PHP_TRACE_PREFIX "TRACE-"
#define PHP_STUB_PREFIX "JIT$$"
