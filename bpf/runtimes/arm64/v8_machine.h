/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define V8_REG_FUNCTION 1
#define V8_REG_BYTECODE_OFFSET 19
#define V8_CODE_ALIGNMENT 32
#define V8_ROOT_BIAS 256
