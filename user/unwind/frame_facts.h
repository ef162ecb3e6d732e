/* What the code at an address says about unwinding from it. Each fact is worked out once. */
#pragma once

#include "unwind/frame_cache.h"

/* These return NULL if there is no such rule. */
const struct cfi_rule *cached_pc_jit_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_file_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_runtime_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_inferred_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust);
const struct cfi_rule *cached_pc_searched_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust);
const struct cfi_rule *cached_pc_vm_rule(const struct cached_pc *pc);

/* Keeps a VM reader's rule for as long as the entry has the same code. */
void cached_pc_keep_vm_rule(const struct cached_pc *pc, const struct cfi_rule *rule);

enum cfi_record cached_pc_record(const struct cached_pc *pc);

/* For a return address: whether the instruction before it is a call. */
enum answer cached_pc_follows_call(const struct cached_pc *pc);
