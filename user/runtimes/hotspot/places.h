/*
 * Which calls are certainly under way at an instruction of a compiled method.
 *
 * By default the compilers record that only at safepoints. An instruction between them is sure to
 * be only in the calls that the positions on both sides have in common.
 */
#pragma once

#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/methods.h"

/* `offset` is that of an interrupted instruction, or a return address, within the blob's code. */
struct hotspot_place hotspot_place_find(struct hotspot_lifetimes *lifetimes,
					struct hotspot_blob *blob, uint32_t offset, bool is_return);

/* For a listing: the place of the instructions from `offset` up to `*end`, which is greater. */
struct hotspot_place hotspot_place_from(struct hotspot_lifetimes *lifetimes,
					struct hotspot_blob *blob, uint32_t offset, uint32_t *end);
