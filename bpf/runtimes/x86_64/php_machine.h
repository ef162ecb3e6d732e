/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define PHP_REG_OPLINE REG_15 /* the next instruction, in an interpreter that gcc built */
