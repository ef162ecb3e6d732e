/* One step up a stack, by the most trusted method that leads to a believable caller. */
#pragma once

#include "unwind/walk.h"

enum outcome walk_step(struct walk *walk);
