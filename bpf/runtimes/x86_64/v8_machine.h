/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define V8_REG_FUNCTION REG_DI /* in which a function is passed to itself */
#define V8_REG_BYTECODE_OFFSET REG_9
#define V8_CODE_ALIGNMENT 64
#define V8_ROOT_BIAS 128 /* from an isolate to where its root register points */
