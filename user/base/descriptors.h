/*
 * Noticing that descriptors are running out.
 *
 * Many opens may fail for innocent reasons, and libraries report the failure of theirs as something
 * else. So the supply is checked, in place of each open.
 */
#pragma once

#include "base/error.h"

/* Fails unless that many more files can be opened. */
bool descriptors_require(unsigned count, struct error *error);
