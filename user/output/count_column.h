/* The column of a table that holds samples, or whatever else the profile counts. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct count_column {
	const struct quantity *quantity;
	char heading[QUANTITY_NAME_SIZE];
	int width;
};

struct count_column count_column_make(const struct profile *profile);

/* Widens the column if need be. */
void count_column_fit(struct count_column *column, uint64_t count);

void count_column_write(FILE *out, const struct count_column *column, uint64_t count);
