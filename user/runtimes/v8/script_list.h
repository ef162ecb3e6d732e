/*
 * Whether a script is alive, by its isolate's list of all scripts.
 *
 * A dead object keeps its bytes until its memory is reused, while what it points to may already be
 * something else of the same type. So nothing that is reached from it can show that it is dead. The
 * collector does strike it from this list, before it frees anything.
 */
#pragma once

#include "runtimes/v8/heap.h"

/*
 * Returns how far from `root`, an isolate's root register, the pointer to its list lies; or 0.
 * `likely` is tried first.
 */
uint32_t v8_script_list_find(struct v8_heap *heap, uint64_t root, uint32_t likely);

/* `slot` is the address of that pointer. `*index` is tried first, and gets the script's. */
bool v8_script_list_has(struct v8_heap *heap, uint64_t slot, uint64_t script, uint32_t *index);

/* Returns one of the oldest scripts, or 0 if `pointer` is to no such list. */
uint64_t v8_script_list_first(struct v8_heap *heap, uint64_t pointer);
