/* Tables of how functions have changed from the base. Each reorders the totals. */
#pragma once

#include <stdio.h>

#include "view/totals.h"

/* Own and total time, before and after, for the functions that have changed by more than noise. */
void changes_write(FILE *out, const struct profile *profile, struct totals *totals, size_t most);

/* The biggest changes in functions' own shares, noise or not. Programs read this one. */
void changes_write_shares(FILE *out, const struct profile *profile, struct totals *totals,
			  size_t most);
