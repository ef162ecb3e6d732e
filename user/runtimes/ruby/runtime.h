#pragma once

#include "runtime/runtime.h"

/* The syntax's find_app(). */
const char *ruby_find_app(struct command *command);
