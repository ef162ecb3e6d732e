/* The vDSO, which the kernel maps into every process and which is no file. */
#pragma once

/* Returns a descriptor of a copy of our own, which all 64-bit processes share; or -1. */
int vdso_open(void);
