/* The life of a build and of a VM, and the one budget that their caches keep to. */
#pragma once

#include "vm/reader.h"

/* If the runtime's VM is in the module and can be read, the module gets a build as its note. */
enum vm_presence vm_build_create(const struct runtime *runtime, struct module *module,
				 struct vm_context *context, struct error *error);

/* The caller then sets its `module` and its memory, and calls the reader's attach(). */
struct vm *vm_create(struct vm_build *build, struct process *process);
void vm_destroy(struct vm *vm);

/* Empties caches that are over budget, and then has the reader observe the sample. */
void vm_observe(struct vm *vm, const struct sample *sample, bool will_wait);

/* These call the reader's functions of the same names, or do what most readers need. */
void vm_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
enum vm_answer vm_expand(struct vm *vm, const struct physical_frame *frame,
			 struct vm_expansion *out);
enum vm_look vm_list_tasks(struct vm *vm, struct vm_tasks *tasks);
void vm_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor, void *context);
