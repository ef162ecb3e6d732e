/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define PHP_REG_OPLINE 28
