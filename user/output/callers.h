/* The callers and callees of the functions that the view's `callers` matches. */
#pragma once

#include <stdio.h>

#include "view/totals.h"

/* Shows at most `most` of each, and of the functions. It reorders the totals. */
void callers_write(FILE *out, const struct profile *profile, const struct boxes *boxes,
		   struct totals *totals, size_t most);
