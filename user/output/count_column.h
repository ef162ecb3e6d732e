/* The column of a table that holds samples, or whatever else the profile counts. */
#pragma once

#include <ctype.h>
#include <stdio.h>

#include "profile/profile.h"

#define COUNT_COLUMN_WIDTH 8

struct count_column {
	const struct quantity *quantity;
	char heading[QUANTITY_NAME_SIZE];
	int width;
};

static inline struct count_column count_column_make(const struct profile *profile)
{
	struct count_column column = { .quantity = &profile->quantity };
	const char *noun = quantity_noun(column.quantity);

	for (; noun[column.width]; column.width++)
		column.heading[column.width] = (char)toupper((unsigned char)noun[column.width]);
	column.width = MAX(column.width, COUNT_COLUMN_WIDTH);
	return column;
}

/* Widens the column if need be. */
static inline void count_column_fit(struct count_column *column, uint64_t count)
{
	char number[QUANTITY_TEXT_SIZE];
	int width = (int)strlen(quantity_format(column->quantity, count, number));

	column->width = MAX(column->width, width);
}

static inline void count_column_write(FILE *out, const struct count_column *column, uint64_t count)
{
	char number[QUANTITY_TEXT_SIZE];

	fprintf(out, "%*s", column->width, quantity_format(column->quantity, count, number));
}
