/* Which of the values of a pprof's samples to take. */
#pragma once

#include "input/input.h"
#include "input/pprof_file.h"

/* Returns its index, and gives the profile its quantity and its period. The file may fail. */
size_t pprof_value_choose(const struct input *input, struct pprof_file *file, bool is_ours);
