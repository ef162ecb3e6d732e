/*
 * The few of the kernel's types that the BPF program uses, for libbpf to relocate it against.
 *
 * Given all of them, libbpf would copy 6 MB twice and search it once for each structure, which is a
 * tenth of the cost of a ten-second profile.
 */
#pragma once

#include <bpf/btf.h>

#include "base/error.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* Writes to `out`, as BTF, the running kernel's structures and members that `program` names. */
bool kernel_types_write(const struct btf *program, int out, struct error *error);
